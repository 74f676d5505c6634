/* A qemu plugin. When the guest calls getppid, it prints how many instructions that thread has run.
 *
 * Debian ships no qemu-plugin.h, so the few functions that are used are declared here. */
#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>

enum { AARCH64_GETPPID = 173, NO_REGISTERS = 0 };
struct block;
typedef uint64_t u64;

size_t qemu_plugin_tb_n_insns(const struct block *);
void qemu_plugin_register_vcpu_tb_trans_cb(u64, void (*)(u64, struct block *));
void qemu_plugin_register_vcpu_tb_exec_cb(struct block *, void (*)(unsigned, void *), int, void *);
void qemu_plugin_register_vcpu_syscall_cb(
    u64, void (*)(u64, unsigned, int64_t, u64, u64, u64, u64, u64, u64, u64, u64));

int qemu_plugin_version = API_VERSION;
static _Thread_local u64 instructions;

static void executed(unsigned cpu, void *length) { instructions += (uintptr_t)length; }

static void translated(u64 id, struct block *block) {
    qemu_plugin_register_vcpu_tb_exec_cb(block, executed, NO_REGISTERS, (void *)qemu_plugin_tb_n_insns(block));
}

static void called(u64 id, unsigned cpu, int64_t number, u64 a, u64 b, u64 c, u64 d, u64 e, u64 f, u64 g, u64 h) {
    if (number == AARCH64_GETPPID) {
        printf("%" PRIu64 "\n", instructions);
        fflush(stdout);
    }
}

int qemu_plugin_install(u64 id, const void *info, int argc, char **argv) {
    qemu_plugin_register_vcpu_tb_trans_cb(id, translated);
    qemu_plugin_register_vcpu_syscall_cb(id, called);
    return 0;
}
