#include "test/unit/Simulator/Kernel.h"

#include "lib/Instrument/Retarget.h"

#include "llvm/Support/FormatVariadic.h"

#include <numeric>

namespace mlac::test {
namespace {

constexpr std::uint64_t kSeeds = 8;

constexpr const char *kNvidiaStart = R"(
    target datalayout = "e-p3:32:32-p4:32:32-p5:32:32-p6:32:32-i64:64-i128:128-n16:32:64"
    target triple = "nvptx64-nvidia-cuda"
    define ptx_kernel void @kernel(ptr addrspace(1) %in, ptr %out)
        "target-cpu"="{0}" "nvvm.reqntid"="{1}" {2} !dbg !3 {{
    entry:
      %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x())";

constexpr const char *kAmdStart = R"(
    target datalayout = "e-p3:32:32-p5:32:32-i64:64-n32:64-S32-A5-G1"
    target triple = "amdgcn-amd-amdhsa"
    define amdgpu_kernel void @kernel(ptr addrspace(1) %in, ptr %out)
        "target-cpu"="{0}" "amdgpu-flat-work-group-size"="{1},{1}" {2} !dbg !3 {{
    entry:
      %tid = call i32 @llvm.amdgcn.workitem.id.x())";

llvm::Expected<SharedObject> build(int threads, const std::string &body,
                                   llvm::StringRef chip,
                                   llvm::StringRef attributes) {
  std::string text = llvm::formatv(chip.starts_with("gfx") ? kAmdStart
                                                           : kNvidiaStart,
                                   chip, threads, attributes)
                         .str() +
                     R"(
      %source = getelementptr i32, ptr addrspace(1) %in, i32 %tid
      %target = getelementptr i32, ptr %out, i32 %tid
      %mine = getelementptr i32, ptr addrspace(3) @shared, i32 %tid
      %first = icmp eq i32 %tid, 0
    )" + body + R"(
      ret void
    }

    @shared = external addrspace(3) global [0 x i8], align 1024

    !llvm.module.flags = !{!0}
    !llvm.dbg.cu = !{!1}
    !0 = !{i32 2, !"Debug Info Version", i32 3}
    !1 = distinct !DICompileUnit(language: DW_LANG_C, file: !2, emissionKind: LineTablesOnly)
    !2 = !DIFile(filename: "kernel.mlir", directory: "")
    !3 = distinct !DISubprogram(name: "kernel", file: !2, unit: !1, spFlags: DISPFlagDefinition)
    !10 = !DILocation(line: 12, column: 3, scope: !3))";
  llvm::LLVMContext context;
  return sim::buildForSimulator(*parseIR(text, context));
}

} // namespace

Kernel::Kernel(int threads, const std::string &body, llvm::StringRef chip,
               llvm::StringRef attributes)
    : in(threads), out(threads), launch{.kernel = "kernel",
                                        .blocks = 1,
                                        .threads = threads,
                                        .sharedBytes = 4096},
      object(build(threads, body, chip, attributes)) {
  std::iota(in.begin(), in.end(), 1000);
}

std::string Kernel::run(std::uint64_t seed) {
  auto input = std::as_bytes(std::span(in)),
       output = std::as_bytes(std::span(out));
  const sim::MemoryRange memory[] = {
      {input.data(), input.size(), false, "in"},
      {output.data(), output.size(), true, "out"}};
  void *addresses[] = {in.data(), out.data()};
  void *parameters[] = {static_cast<void *>(&addresses[0]),
                        static_cast<void *>(&addresses[1])};
  sim::Launch complete = launch;
  complete.parameters = parameters;
  complete.memory = memory;
  complete.seed = seed;
  return tryRun(object.getHandle(), complete);
}

void Kernel::expectFault(const testing::Matcher<std::string> &fault) {
  for (std::uint64_t seed = 0; seed < kSeeds; ++seed)
    ASSERT_THAT(run(seed), fault) << "seed " << seed;
}

void Kernel::expectOutput(
    llvm::function_ref<std::uint32_t(std::uint32_t)> expected) {
  for (std::uint64_t seed = 0; seed < kSeeds; ++seed) {
    llvm::fill(out, 0xdeadbeef);
    ASSERT_EQ(run(seed), "") << "seed " << seed;
    for (auto [index, word] : llvm::enumerate(out))
      ASSERT_EQ(word, expected(index)) << "word " << index << ", seed " << seed;
  }
}

unsigned
Kernel::countWrong(llvm::function_ref<std::uint32_t(std::uint32_t)> expected) {
  EXPECT_EQ(run(), "");
  unsigned wrong = 0;
  for (auto [index, word] : llvm::enumerate(out))
    wrong += word != expected(index);
  return wrong;
}

std::string without(std::string text, llvm::StringRef part) {
  return replaced(std::move(text), part, "");
}

std::string replaced(std::string text, llvm::StringRef part,
                     llvm::StringRef replacement) {
  EXPECT_EQ(llvm::StringRef(text).count(part), 1U) << part.str();
  return text.replace(text.find(part), part.size(), replacement);
}

std::string when(const std::string &condition, const std::string &code) {
  static unsigned next = 0;
  return llvm::formatv(R"(
      %holds{0} = icmp {1}
      br i1 %holds{0}, label %then{0}, label %after{0}
    then{0}:
      {2}
      br label %after{0}
    after{0}:
  )",
                       next++, condition, code);
}

std::string awaitPhase(llvm::StringRef barrier, unsigned parity) {
  return llvm::formatv(R"(
    call void asm sideeffect "{{ .reg .pred p; AGAIN: mbarrier.try_wait.parity.shared.b64 p, [$0], $1; @p bra.uni DONE; bra.uni AGAIN; DONE: }", "r,r"({0}, i32 {1})
  )",
                       barrier, parity);
}

} // namespace mlac::test
