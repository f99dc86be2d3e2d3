#include "lib/Target/NVIDIA/InlinePtx.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using llvm::formatv;

namespace mlac::nvidia {

Type getStructType(TypeRange types) {
  if (types.size() == 1)
    return types.front();
  return LLVM::LLVMStructType::getLiteral(types.front().getContext(),
                                          llvm::to_vector(types));
}

SmallVector<Value> getFields(Emitter &b, Value returned) {
  auto type = dyn_cast<LLVM::LLVMStructType>(returned.getType());
  if (!type)
    return {returned};
  SmallVector<Value> fields;
  for (int64_t field : llvm::seq<int64_t>(type.getBody().size()))
    fields.push_back(LLVM::ExtractValueOp::create(b, returned, field));
  return fields;
}

static std::string getConstraint(Type type) {
  return type.isF32() ? "f" : type.isInteger(64) ? "l" : "r";
}

/// Emits an instruction with side effects that updates `tied` in place. In
/// `text`, the tied operands are numbered from 0, and `inputs` from twice their
/// count.
static SmallVector<Value> emit(Emitter &b, const std::string &text,
                               ValueRange tied, ValueRange inputs = {}) {
  SmallVector<std::string> constraints;
  for (Type type : tied.getTypes())
    constraints.push_back("=" + getConstraint(type));
  for (size_t index : llvm::seq(tied.size()))
    constraints.push_back(std::to_string(index));
  for (Type type : inputs.getTypes())
    constraints.push_back(getConstraint(type));
  constraints.push_back("~{memory}");

  SmallVector<Type> results;
  if (!tied.empty())
    results.push_back(getStructType(tied.getTypes()));
  SmallVector<Value> operands(tied);
  llvm::append_range(operands, inputs);
  auto op = LLVM::InlineAsmOp::create(
      b, results, operands, text, llvm::join(constraints, ","),
      /*has_side_effects=*/true, /*is_align_stack=*/false,
      LLVM::TailCallKind::None, /*asm_dialect=*/nullptr,
      /*operand_attrs=*/nullptr);
  return tied.empty() ? SmallVector<Value>() : getFields(b, op.getRes());
}

/// `{$first, ..., $(first + count - 1)}`
static std::string listOperands(size_t first, size_t count) {
  auto name = [](size_t index) { return "$" + std::to_string(index); };
  return "{" +
         llvm::join(llvm::map_range(llvm::seq(first, first + count), name),
                    ", ") +
         "}";
}

Value ptx::pin(Emitter &b, Value value) { return emit(b, "", value).front(); }

SmallVector<Value> ptx::fenceWgmma(Emitter &b, ValueRange registers) {
  return emit(b, "wgmma.fence.sync.aligned;", registers);
}

SmallVector<Value> ptx::waitWgmma(Emitter &b, int64_t pending,
                                  ValueRange registers) {
  return emit(b, formatv("wgmma.wait_group.sync.aligned {0};", pending),
              registers);
}

SmallVector<Value> ptx::wgmmaFromRegisters(Emitter &b, Type element,
                                           ValueRange acc, bool accumulate,
                                           ValueRange a, Value descriptorB,
                                           bool transposeB) {
  size_t count = acc.size(), firstInput = 2 * count;
  bool isFp8 = element.getIntOrFloatBitWidth() == 8;
  std::string text = formatv(
      "wgmma.mma_async.sync.aligned.m64n{0}k{1}.f32.{2}.{2} {3}, {4}, ${5}, "
      "{6}, 1, 1{7};",
      2 * count, getWgmmaDepth(element),
      isFp8              ? "e4m3"
      : element.isBF16() ? "bf16"
                         : "f16",
      listOperands(0, count), listOperands(firstInput, a.size()),
      firstInput + a.size(), int(accumulate),
      isFp8        ? ""
      : transposeB ? ", 1"
                   : ", 0");
  SmallVector<Value> inputs(a);
  inputs.push_back(descriptorB);
  return emit(b, text, acc, inputs);
}

void ptx::addToGlobal(Emitter &b, Value address, ValueRange values) {
  size_t count = values.size();
  SmallVector<Value> inputs{
      LLVM::PtrToIntOp::create(b, b.getI64Type(), address)};
  llvm::append_range(inputs, values);
  emit(b,
       formatv("red.relaxed.gpu.global.add{0}.{1} [$0], {2};",
               count == 1 ? "" : ".v" + std::to_string(count),
               values.front().getType().isF32() ? "f32" : "s32",
               count == 1 ? "$1" : listOperands(1, count)),
       {}, inputs);
}

Value ptx::mapToBlock(Emitter &b, Value address, Value rank) {
  // Without side effects, so that equal ones merge.
  return LLVM::InlineAsmOp::create(
             b, b.getI32Type(), ValueRange{address, rank},
             "mapa.shared::cluster.u32 $0, $1, $2;", "=r,r,r",
             /*has_side_effects=*/false, /*is_align_stack=*/false,
             LLVM::TailCallKind::None, /*asm_dialect=*/nullptr,
             /*operand_attrs=*/nullptr)
      .getRes();
}

void ptx::storeAsync(Emitter &b, Value address, ValueRange words,
                     Value barrier) {
  size_t count = words.size();
  SmallVector<Value> inputs{address};
  llvm::append_range(inputs, words);
  inputs.push_back(barrier);
  emit(b,
       formatv("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes{0}"
               ".b32 [$0], {1}, [${2}];",
               count == 1 ? "" : ".v" + std::to_string(count),
               count == 1 ? "$1" : listOperands(1, count), count + 1),
       {}, inputs);
}

void ptx::arriveInCluster(Emitter &b, Value barrier) {
  emit(b, "mbarrier.arrive.shared::cluster.b64 _, [$0];", {}, barrier);
}

} // namespace mlac::nvidia
