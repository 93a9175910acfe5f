// The tables of types in the OpenSHMEM specification, and neighbours in a ring.
#pragma once
#include <stddef.h>
#include <stdint.h>
#include "check.h"

#define BITWISE_TYPES(X) \
    X(unsigned, uint) X(unsigned long, ulong) X(unsigned long long, ulonglong) X(int32_t, int32) X(int64_t, int64) \
    X(uint32_t, uint32) X(uint64_t, uint64)
#define STANDARD_ATOMIC_TYPES(X) \
    BITWISE_TYPES(X) X(int, int) X(long, long) X(long long, longlong) X(size_t, size) X(ptrdiff_t, ptrdiff)
#define EXTENDED_ATOMIC_TYPES(X) STANDARD_ATOMIC_TYPES(X) X(float, float) X(double, double)
#define RMA_TYPES(X) \
    EXTENDED_ATOMIC_TYPES(X) X(long double, longdouble) X(char, char) X(signed char, schar) X(short, short) \
    X(unsigned char, uchar) X(unsigned short, ushort) X(int8_t, int8) X(int16_t, int16) X(uint8_t, uint8) \
    X(uint16_t, uint16)

#define NEXT ((rank + 1) % size)
#define PREVIOUS ((rank + size - 1) % size)
