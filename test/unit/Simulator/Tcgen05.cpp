#include "test/unit/Simulator/Tcgen05.h"

#include "runtime/Simulator/Image.h"

#include "llvm/Support/FormatVariadic.h"

#include <cstring>

using llvm::formatv;

namespace mlac::test::tcgen05 {

std::string call(llvm::StringRef name, llvm::StringRef operands) {
  return formatv("call void @llvm.nvvm.tcgen05.{0}({1}), !dbg !10\n", name,
                 operands);
}

std::string at(unsigned lane, unsigned column) {
  return formatv("ptr addrspace(6) inttoptr (i32 {0} to ptr addrspace(6))",
                 lane << 16 | column);
}

std::string inThread(unsigned thread, const std::string &code) {
  return when(formatv("eq i32 %tid, {0}", thread), code);
}

std::string inWarp(unsigned warp, const std::string &code) {
  return when(formatv("uge i32 %tid, {0}", 32 * warp),
              when(formatv("ult i32 %tid, {0}", 32 * warp + 32), code));
}

unsigned Tile::locateUnswizzled(unsigned line, unsigned byte) const {
  return offset + (byte / lineBytes * lines + line) * lineBytes +
         byte % lineBytes;
}

unsigned Tile::locate(unsigned line, unsigned byte) const {
  unsigned plain = locateUnswizzled(line, byte);
  return plain ^ plain / 128 % (lineBytes / 16) * 16;
}

std::string Tile::describe(unsigned line, unsigned byte) const {
  uint64_t panel = uint64_t{lines} * lineBytes,
           eightLines = uint64_t{8} * lineBytes;
  bool swaps = isTransposed && lineBytes == 16;
  uint64_t mode = lineBytes == 16 ? 0 : 16 - 2 * llvm::Log2_32(lineBytes);
  return formatv("i64 {0}",
                 (sim::kSharedBase + locateUnswizzled(line, byte)) / 16 |
                     (swaps ? eightLines : panel) / 16 << 16 |
                     (swaps ? panel : eightLines) / 16 << 32 |
                     uint64_t{1} << 46 | mode << 61);
}

/// Repeats `code` for each 128 columns, whose number replaces its # signs.
static std::string forEachPart(const char *code) {
  std::string whole;
  for (unsigned part = 0; part < Machine::kColumns / 128; ++part) {
    std::string copy = code;
    llvm::replace(copy, '#', static_cast<char>('0' + part));
    whole += copy;
  }
  return whole;
}

static std::string surround(const std::string &body) {
  std::string start = formatv(R"(
    %from = getelementptr [{0} x i8], ptr addrspace(1) %in, i32 %tid
    %to = getelementptr [{0} x i8], ptr addrspace(3) @shared, i32 %tid
    call void @llvm.memcpy.p3.p1.i32(ptr addrspace(3) %to, ptr addrspace(1) %from, i32 {0}, i1 false)
    %barrier = getelementptr i8, ptr addrspace(3) @shared, i32 {1}
    %slot = getelementptr i8, ptr addrspace(3) %barrier, i32 8
    %image = getelementptr i8, ptr addrspace(1) %in, i32 {1}
    %rowIn = getelementptr [{2} x i32], ptr addrspace(1) %image, i32 %tid
    %rowOut = getelementptr [{2} x i32], ptr %out, i32 %tid
    %quarter = and i32 %tid, 96
    %ownBits = shl i32 %quarter, 16
    %own = inttoptr i32 %ownBits to ptr addrspace(6)
  )",
                              Machine::kSharedBytes / 128,
                              Machine::kSharedBytes, Machine::kColumns);
  std::string fill = forEachPart(R"(
    %part# = getelementptr [128 x i8], ptr addrspace(6) %own, i32 #
    %partIn# = getelementptr [128 x i32], ptr addrspace(1) %rowIn, i32 #
    %initial# = load <128 x i32>, ptr addrspace(1) %partIn#, align 4
    call void @llvm.nvvm.tcgen05.st.32x32b.x128(ptr addrspace(6) %part#, <128 x i32> %initial#, i1 false)
  )");
  std::string dump = forEachPart(R"(
    %final# = call <128 x i32> @llvm.nvvm.tcgen05.ld.32x32b.x128(ptr addrspace(6) %part#, i1 false)
    %partOut# = getelementptr [128 x i32], ptr %rowOut, i32 #
    store <128 x i32> %final#, ptr %partOut#, align 4
  )");
  return start +
         inThread(0, "call void @llvm.nvvm.mbarrier.init.shared(ptr "
                     "addrspace(3) %barrier, i32 1)") +
         inWarp(1,
                call("alloc.shared.cg1", "ptr addrspace(3) %slot, i32 512")) +
         kSync + kAfter + fill + call("wait.st") + kProxyFence + kHandOver +
         body + "\n" + kHandOver + dump + call("wait.ld") + kBefore + kSync +
         inWarp(1, call("dealloc.cg1", at(0, 0) + ", i32 512"));
}

void Machine::load(Kernel &kernel) const {
  kernel.in.resize(kSharedBytes / 4);
  std::memcpy(kernel.in.data(), shared.data(), kSharedBytes);
  llvm::append_range(kernel.in, words);
  kernel.out.resize(words.size());
  kernel.launch.sharedBytes = kSharedBytes + 16;
}

void Machine::expectResult(const std::string &body,
                           const Machine &expected) const {
  Kernel kernel(kLanes, surround(body), "sm_100a");
  load(kernel);
  kernel.expectOutput([&](uint32_t index) { return expected.words[index]; });
}

void Machine::expectFault(const std::string &body,
                          const testing::Matcher<std::string> &fault) const {
  SCOPED_TRACE(body);
  Kernel kernel(kLanes, surround(body), "sm_100a");
  load(kernel);
  kernel.expectFault(fault);
}

} // namespace mlac::test::tcgen05
