// Stands in for libucc.so.1 and passes every call on to the real one, at the path REAL. It fails the case if objects
// are destroyed in the wrong order, counts calls, and makes some fail when the program asks for that.
#include <dlfcn.h>
#include <stdio.h>
#include <ucc/api/ucc.h>
#include "ucc_spy.h"

UccSpy ucc_spy;
static void *library;

// UCC's plug-ins need "libucc.so.1", which is now this file, so the real one's symbols must be global.
__attribute__((constructor)) static void load(void) {
    if (!(library = dlopen(REAL, RTLD_NOW | RTLD_GLOBAL))) dprintf(1, "FAIL %s\n", dlerror());
}

#define CALL(name, ...) ((__typeof__(name) *)dlsym(library, #name))(__VA_ARGS__)
#define PASS(result, name, parameters, ...) result name parameters { return CALL(name, __VA_ARGS__); }
#define REQUIRE(holds) ((holds) ? 0 : dprintf(1, "FAIL in %s: %s\n", __func__, #holds))

PASS(void, ucc_get_version, (unsigned *major, unsigned *minor, unsigned *release), major, minor, release)
PASS(const char *, ucc_status_string, (ucc_status_t status), status)
PASS(ucc_status_t, ucc_lib_config_read, (const char *prefix, const char *file, ucc_lib_config_h *out), prefix, file, out)
PASS(void, ucc_lib_config_release, (ucc_lib_config_h config), config)
PASS(ucc_status_t, ucc_init_version,
     (unsigned major, unsigned minor, const ucc_lib_params_t *params, const ucc_lib_config_h config, ucc_lib_h *out),
     major, minor, params, config, out)
PASS(ucc_status_t, ucc_context_config_read, (ucc_lib_h lib, const char *file, ucc_context_config_h *out), lib, file, out)
PASS(ucc_status_t, ucc_context_config_modify,
     (ucc_context_config_h config, const char *part, const char *name, const char *value), config, part, name, value)
PASS(void, ucc_context_config_release, (ucc_context_config_h config), config)
PASS(ucc_status_t, ucc_team_create_post,
     (ucc_context_h *contexts, uint32_t count, const ucc_team_params_t *params, ucc_team_h *out),
     contexts, count, params, out)

ucc_status_t ucc_finalize(ucc_lib_h lib) {
    REQUIRE(ucc_spy.contexts == 0);
    return CALL(ucc_finalize, lib);
}

ucc_status_t ucc_context_create(ucc_lib_h lib, const ucc_context_params_t *params, const ucc_context_config_h config,
                                ucc_context_h *out) {
    ucc_status_t status = ucc_spy.refuses_contexts ? UCC_ERR_NO_RESOURCE : CALL(ucc_context_create, lib, params, config, out);
    ucc_spy.contexts += status == UCC_OK;
    return status;
}

ucc_status_t ucc_context_destroy(ucc_context_h context) {
    REQUIRE(ucc_spy.teams == 0 && ucc_spy.requests == 0);
    ucc_spy.contexts--;
    return CALL(ucc_context_destroy, context);
}

ucc_status_t ucc_team_create_test(ucc_team_h team) {
    ucc_status_t status = ucc_spy.refuses_teams ? UCC_ERR_NO_MEMORY : CALL(ucc_team_create_test, team);
    ucc_spy.teams += status == UCC_OK;
    return status;
}

ucc_status_t ucc_team_destroy(ucc_team_h team) {
    REQUIRE(ucc_spy.contexts == 1);
    ucc_status_t status = CALL(ucc_team_destroy, team);
    ucc_spy.teams -= status == UCC_OK;
    return status;
}

// This request runs to its end, so that other ranks are not held up, and is then marked as failed.
static ucc_coll_req_h doomed;

ucc_status_t ucc_collective_init(ucc_coll_args_t *arguments, ucc_coll_req_h *out, ucc_team_h team) {
    ucc_status_t status = ucc_spy.refuses_requests ? UCC_ERR_NO_MEMORY : CALL(ucc_collective_init, arguments, out, team);
    ucc_spy.requests += status == UCC_OK;
    return status;
}

static void spoil(void) {
    if (doomed && doomed->status == UCC_OK) doomed->status = UCC_ERR_TIMED_OUT, doomed = NULL;
}

ucc_status_t ucc_collective_post(ucc_coll_req_h request) {
    ucc_spy.posts++;
    if (ucc_spy.fails_next_request) doomed = request, ucc_spy.fails_next_request = 0;
    ucc_status_t status = CALL(ucc_collective_post, request);
    spoil();
    return status;
}

ucc_status_t ucc_context_progress(ucc_context_h context) {
    ucc_status_t status = CALL(ucc_context_progress, context);
    spoil();
    return status;
}

ucc_status_t ucc_collective_finalize(ucc_coll_req_h request) {
    ucc_spy.requests--;
    return CALL(ucc_collective_finalize, request);
}
