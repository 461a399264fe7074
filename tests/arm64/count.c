/* A qemu plugin that counts arm64 instructions, for one thread.
 *
 * The program calls getppid(START, END) as a mark. At each mark, a line goes to the log with the
 * counts since the last: all, then vector or floating-point, then loads and stores; first of the
 * code between START and END, and then of the rest. Debian ships no qemu-plugin.h, so the few
 * calls that we need are declared here. */
#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kGetppid = 173, kKinds = 3 };

size_t qemu_plugin_tb_n_insns(const void* block);
uint64_t qemu_plugin_tb_vaddr(const void* block);
void* qemu_plugin_tb_get_insn(const void* block, size_t index);
void* qemu_plugin_insn_haddr(const void* instruction);
void qemu_plugin_outs(const char* text);
void qemu_plugin_register_vcpu_tb_exec_cb(void* block, void (*)(unsigned, void*), int, void*);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*)(uint64_t, void*));
void qemu_plugin_register_vcpu_syscall_cb(uint64_t id, void (*)(uint64_t, unsigned, int64_t,
                                                                uint64_t, uint64_t));

int qemu_plugin_version = PLUGIN_VERSION;

struct Block {
  uint64_t address, counts[kKinds];
};

static uint64_t start, end, totals[2][kKinds];

static void on_run(unsigned cpu, void* data) {
  const struct Block* block = data;
  uint64_t* total = totals[block->address < start || block->address >= end];
  for (int kind = 0; kind < kKinds; ++kind) total[kind] += block->counts[kind];
}

static void on_translation(uint64_t id, void* translated) {
  struct Block* block = calloc(1, sizeof *block);
  block->address = qemu_plugin_tb_vaddr(translated);
  block->counts[0] = qemu_plugin_tb_n_insns(translated);
  for (size_t i = 0; i < block->counts[0]; ++i) {
    const uint32_t* code = qemu_plugin_insn_haddr(qemu_plugin_tb_get_insn(translated, i));
    const uint32_t group = *code >> 25; /* the top level of the A64 encoding */
    block->counts[1] += (group & 7) == 7;
    block->counts[2] += (group & 5) == 4;
  }
  qemu_plugin_register_vcpu_tb_exec_cb(translated, on_run, 0, block);
}

static void on_call(uint64_t id, unsigned cpu, int64_t number, uint64_t first, uint64_t second) {
  if (number != kGetppid) return;
  for (int i = 0; i < 2 * kKinds; ++i) {
    char text[32];
    snprintf(text, sizeof text, "%" PRIu64 "%c", totals[i / kKinds][i % kKinds],
             i + 1 < 2 * kKinds ? ' ' : '\n');
    qemu_plugin_outs(text);
  }
  memset(totals, 0, sizeof totals);
  start = first;
  end = second;
}

int qemu_plugin_install(uint64_t id, const void* info, int argc, char** argv) {
  qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
  qemu_plugin_register_vcpu_syscall_cb(id, on_call);
  return 0;
}
