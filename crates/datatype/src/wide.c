/* Arithmetic on long double and quad precision, which Rust lacks. Pointers may be unaligned. */
#include <float.h>
#include <stddef.h>
#include <string.h>

#if LDBL_MANT_DIG == 113
typedef long double quad;
#else
typedef __float128 quad;
#endif
typedef long double extended;

enum { WIDTH = 16, quad_BYTES = 16, extended_BYTES = LDBL_MANT_DIG == 64 ? 10 : 16 };
_Static_assert(sizeof(extended) == WIDTH, "long double must take 16 bytes");

#define KERNEL(name, step) \
    void tutti_##name(const char *left, const char *right, char *out, size_t count) { \
        for (; count > 0; count--, left += step, right += step, out += step)

#define REAL(type, name, result) \
    KERNEL(type##_##name, WIDTH) { \
        type a = load_##type(left), b = load_##type(right); \
        store_##type(out, result); \
    }}

#define ARITHMETIC(type) \
    static type load_##type(const char *from) { \
        type value; \
        memcpy(&value, from, WIDTH); \
        return value; \
    } \
    /* Unused bytes are zeroed, so that equal results have equal bits. */ \
    static void store_##type(char *to, type value) { \
        memset(to, 0, WIDTH); \
        memcpy(to, &value, type##_BYTES); \
    } \
    REAL(type, sum, a + b) \
    REAL(type, product, a * b) \
    REAL(type, min, a < b ? a : b) \
    REAL(type, max, a > b ? a : b) \
    REAL(type, and, a != 0 && b != 0) \
    REAL(type, or, a != 0 || b != 0) \
    REAL(type, xor, (a != 0) != (b != 0)) \
    void tutti_##type##_complex_sum(const char *left, const char *right, char *out, size_t count) { \
        tutti_##type##_sum(left, right, out, 2 * count); \
    } \
    KERNEL(type##_complex_product, 2 * WIDTH) { \
        type a = load_##type(left), b = load_##type(left + WIDTH); \
        type c = load_##type(right), d = load_##type(right + WIDTH); \
        store_##type(out, a * c - b * d); \
        store_##type(out + WIDTH, a * d + b * c); \
    }}

#define LOCATION(name, beats) \
    KERNEL(extended_##name, 2 * WIDTH) { \
        extended a = load_extended(left), b = load_extended(right); \
        int i, j; \
        memcpy(&i, left + WIDTH, sizeof i); \
        memcpy(&j, right + WIDTH, sizeof j); \
        memmove(out, a beats b || (a == b && i < j) ? left : right, WIDTH + sizeof(int)); \
    }}

ARITHMETIC(extended)
ARITHMETIC(quad)
LOCATION(min_location, <)
LOCATION(max_location, >)

void tutti_extended_to_quad(char *value) { store_quad(value, load_extended(value)); }
void tutti_quad_to_extended(char *value) { store_extended(value, (extended)load_quad(value)); }
