#include "lib/Instrument/Retarget.h"

#include "lib/Instrument/Atomics.h"
#include "lib/Instrument/InlineAssembly.h"
#include "lib/Instrument/LockStep.h"
#include "lib/Instrument/MemoryChecks.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsAMDGPU.h"
#include "llvm/IR/Verifier.h"

using namespace llvm;

namespace mlac::sim {
namespace {

constexpr unsigned kNvidiaWarpSize = 32, kAmdWaveSize = 64;

bool isForAmd(const Function &kernel) {
  return kernel.getCallingConv() == CallingConv::AMDGPU_KERNEL;
}

/// Moves `kernel`'s body to a function with the signature of Image::entry.
Function *createEntry(Function &kernel) {
  IRBuilder<> b(kernel.getContext());
  auto *type = FunctionType::get(b.getVoidTy(),
                                 SmallVector<Type *>(4, b.getPtrTy()), false);
  Function *entry =
      Function::Create(type, Function::InternalLinkage,
                       kernel.getName() + ".entry", kernel.getParent());
  entry->splice(entry->end(), &kernel);
  return entry;
}

void loadParameters(Function &kernel, Function &entry) {
  IRBuilder<> b(&entry.front(), entry.front().begin());
  for (Argument &parameter : kernel.args()) {
    Value *address = b.CreateLoad(
        b.getPtrTy(), b.CreateConstGEP1_64(b.getPtrTy(), entry.getArg(0),
                                           parameter.getArgNo()));
    parameter.replaceAllUsesWith(
        parameter.hasByValAttr() ? address
                                 : b.CreateLoad(parameter.getType(), address));
  }
}

/// Whether the host's back end gives `call` the meaning that the GPU's does.
bool runsOnHost(const CallInst &call) {
  const auto *intrinsic = dyn_cast<IntrinsicInst>(&call);
  if (!intrinsic || intrinsic->getIntrinsicID() == Intrinsic::not_intrinsic ||
      call.getCalledFunction()->isTargetIntrinsic())
    return false;
  return call.doesNotAccessMemory() || intrinsic->isAssumeLikeIntrinsic();
}

SmallVector<Type *> getResultTypes(const CallInst &call) {
  if (auto *members = dyn_cast<StructType>(call.getType()))
    return SmallVector<Type *>(members->elements());
  if (call.getType()->isVoidTy())
    return {};
  return {call.getType()};
}

/// A call with no model faults before it reads an operand, so one whose values
/// do not fit in slots passes none.
SmallVector<Value *> emitOpaque(SiteBuilder &b, const CallInst &call,
                                const Twine &name) {
  b.emitModelCall({.instruction = name.str()});
  return map_to_vector(getResultTypes(call), [](Type *type) -> Value * {
    return PoisonValue::get(type);
  });
}

/// LLVM selects the MFMA that has no scales if both are the constant 0, which
/// as a value at run time means 2^-127.
void spellOutUnitScales(CallInst &call) {
  if (!is_contained({Intrinsic::amdgcn_mfma_scale_f32_16x16x128_f8f6f4,
                     Intrinsic::amdgcn_mfma_scale_f32_32x32x64_f8f6f4},
                    call.getIntrinsicID()))
    return;
  Use *scales[] = {&call.getArgOperandUse(6), &call.getArgOperandUse(8)};
  if (all_of(scales, [](Use *scale) {
        auto *constant = dyn_cast<ConstantInt>(scale->get());
        return constant && constant->isZero();
      }))
    for (Use *scale : scales)
      scale->set(ConstantInt::get(scale->get()->getType(), 0x7f7f7f7f));
}

SmallVector<Value *> emitCall(SiteBuilder &b, CallInst &call) {
  if (auto *assembly = dyn_cast<InlineAsm>(call.getCalledOperand())) {
    if (auto outputs = emitInlineAssembly(b, call))
      return *outputs;
    SmallVector<StringRef> words;
    SplitString(assembly->getAsmString(), words);
    return emitOpaque(b, call, "asm " + join(words, " "));
  }

  StringRef name = call.getCalledOperand()->getName();
  auto fitsSlot = [](Type *type) { return type->isSingleValueType(); };
  if (!isa<IntrinsicInst>(call) || !all_of(getResultTypes(call), fitsSlot) ||
      !all_of(call.getFunctionType()->params(), fitsSlot))
    return emitOpaque(b, call, "call " + name);

  spellOutUnitScales(call);
  ModelCall model{.instruction = name.str()};
  for (Type *type : getResultTypes(call))
    model.operands.push_back({.resultType = type});
  for (Value *argument : call.args())
    model.operands.push_back({argument});
  return b.emitModelCall(model);
}

/// Hands a struct's members straight to the instructions that extract them.
void replaceCall(SiteBuilder &b, CallInst &call, ArrayRef<Value *> results) {
  for (User *user : make_early_inc_range(call.users()))
    if (auto *extract = dyn_cast<ExtractValueInst>(user)) {
      extract->replaceAllUsesWith(results[extract->getIndices().front()]);
      extract->eraseFromParent();
    }

  if (!call.use_empty() && call.getType()->isStructTy()) {
    Value *whole = PoisonValue::get(call.getType());
    for (auto [index, result] : enumerate(results))
      whole = b.CreateInsertValue(whole, result, index);
    call.replaceAllUsesWith(whole);
  } else if (!call.use_empty()) {
    call.replaceAllUsesWith(results.front());
  }
  call.eraseFromParent();
}

/// An undefined division gives some number on a GPU, and a signal on the host.
void checkDivision(SiteBuilder &b, Instruction &division) {
  if (isSafeToSpeculativelyExecute(&division))
    return;
  Value *dividend = division.getOperand(0), *divisor = division.getOperand(1);
  Value *undefined = b.CreateIsNull(divisor);
  if (is_contained({Instruction::SDiv, Instruction::SRem},
                   division.getOpcode())) {
    Type *type = division.getType();
    Value *lowest = ConstantInt::get(
        type, APInt::getSignedMinValue(type->getScalarSizeInBits()));
    undefined = b.CreateOr(
        undefined,
        b.CreateAnd(b.CreateICmpEQ(dividend, lowest),
                    b.CreateICmpEQ(divisor, Constant::getAllOnesValue(type))));
  }
  if (undefined->getType()->isVectorTy())
    undefined = b.CreateOrReduce(undefined);
  b.emitModelCall(
      {.instruction = division.getOpcodeName(), .operands = {{undefined}}});
}

void rewrite(SiteBuilder &b, Instruction &instruction) {
  if (rewriteGlobalAtomic(b, instruction) || rewriteMemoryUse(b, instruction))
    return;
  if (auto *call = dyn_cast<CallInst>(&instruction); call && !runsOnHost(*call))
    replaceCall(b, *call, emitCall(b, *call));
  else if (instruction.isIntDivRem())
    checkDivision(b, instruction);
  else if (isa<UnreachableInst>(instruction))
    b.emitModelCall({.instruction = "unreachable"});
}

/// Where the fast instruction selector meets something that it lacks, the slow
/// one takes over for the whole basic block, at more than linear cost.
void splitLongBlocks(Function &function) {
  constexpr unsigned kMaxLength = 48;
  SmallVector<Instruction *> starts;
  for (BasicBlock &block : function) {
    unsigned length = 0;
    for (Instruction &instruction : block)
      if (isa<PHINode, AllocaInst>(instruction))
        length = 0;
      else if (++length % kMaxLength == 0)
        starts.push_back(&instruction);
  }
  for (Instruction *start : reverse(starts))
    start->getParent()->splitBasicBlock(start);
}

/// Unoptimised code gives each value, and each temporary that legalising it
/// takes, a place of its own.
uint64_t boundStack(const Function &function) {
  constexpr uint64_t kPlacesPerValue = 8;
  const DataLayout &layout = function.getDataLayout();
  uint64_t bytes = 0;
  for (const Instruction &instruction : instructions(function))
    if (const auto *variable = dyn_cast<AllocaInst>(&instruction))
      bytes +=
          variable->getAllocationSize(layout).value_or(TypeSize::getZero());
    else if (instruction.getType()->isSized())
      bytes += kPlacesPerValue *
               alignTo(layout.getTypeAllocSize(instruction.getType()), 4);
  return bytes;
}

unsigned getRequiredThreads(const Function &kernel) {
  auto [first, rest] =
      kernel
          .getFnAttribute(isForAmd(kernel) ? "amdgpu-flat-work-group-size"
                                           : "nvvm.reqntid")
          .getValueAsString()
          .split(',');
  unsigned threads = 0;
  // NVIDIA's attribute lists dimensions, and AMD's gives a range.
  if (!isForAmd(kernel) || first.trim() == rest.trim())
    to_integer(first.trim(), threads);
  return threads;
}

unsigned getClusterSize(const Function &kernel) {
  SmallVector<StringRef> sizes;
  SplitString(kernel.getFnAttribute("nvvm.cluster_dim").getValueAsString(),
              sizes, ", ");
  if (sizes.empty())
    return 1;
  unsigned blocks = 0;
  if (all_of(drop_begin(sizes), [](StringRef size) { return size == "1"; }))
    to_integer(sizes.front(), blocks);
  return blocks;
}

void convertKernel(Function &kernel) {
  Function *entry = createEntry(kernel);
  separateFences(*entry);
  SmallVector<Instruction *> loopEnds;
  if (isForAmd(kernel))
    loopEnds = orderBlocks(*entry);
  // Extracting a result erases instructions that are still on this list.
  SmallVector<WeakVH> original;
  for (Instruction &instruction : instructions(entry))
    original.emplace_back(&instruction);

  SiteBuilder b(*entry);
  if (kernel.hasFnAttribute(kCollidingStores))
    b.emitModelCall({.instruction = "global.colliding_stores"});
  for (Value *value : original) {
    auto *instruction = cast_if_present<Instruction>(value);
    if (!instruction)
      continue;
    b.SetInsertPoint(instruction);
    if (isForAmd(kernel))
      announceAtomic(b, *instruction);
    if (is_contained(loopEnds, instruction))
      b.emitModelCall({.instruction = "loop"});
    rewrite(b, *instruction);
  }
  GlobalVariable *sites = b.finish();
  loadParameters(kernel, *entry);
  splitLongBlocks(*entry);

  Constant *chip = b.CreateGlobalString(
      kernel.getFnAttribute("target-cpu").getValueAsString(), "chip", 0,
      entry->getParent());
  Constant *image = ConstantStruct::getAnon(
      {entry, chip, sites,
       b.getInt32(sites->getValueType()->getArrayNumElements()),
       b.getInt32(isForAmd(kernel) ? kAmdWaveSize : kNvidiaWarpSize),
       b.getInt32(getRequiredThreads(kernel)),
       b.getInt32(getClusterSize(kernel)), b.getInt32(boundStack(*entry))});
  auto *exported = cast<GlobalVariable>(entry->getParent()->getOrInsertGlobal(
      (Twine(kImagePrefix) + kernel.getName()).str(), image->getType()));
  exported->setInitializer(image);
  exported->setConstant(true);
}

} // namespace

Expected<SharedObject> buildForSimulator(Module &gpuModule) {
  if (!gpuModule.getTargetTriple().isNVPTX() &&
      !gpuModule.getTargetTriple().isAMDGCN())
    return createStringError("the simulator has no models for '" +
                             gpuModule.getTargetTriple().str() + "'");
  std::string problems;
  raw_string_ostream stream(problems);
  if (verifyModule(gpuModule, &stream))
    return createStringError("invalid GPU code: " + StringRef(problems).trim());
  if (Error error = placeSharedMemory(gpuModule))
    return error;

  // Every pointer is 64 bits wide from here on, and no GPU's rules apply.
  gpuModule.setTargetTriple(Triple());
  gpuModule.setDataLayout("e-i64:64-i128:128");
  SmallVector<Function *> original(make_pointer_range(gpuModule));
  for (Function *function : original)
    if (function->hasKernelCallingConv() && !function->isDeclaration())
      convertKernel(*function);
  for (Function *function : original)
    function->deleteBody();
  for (Function *function : original)
    if (function->use_empty())
      function->eraseFromParent();
  StripDebugInfo(gpuModule);

  // The GPU's pipeline has optimised the code, and each instruction runs too
  // few times to repay a better host back end.
  return emitSharedObject(gpuModule, /*optLevel=*/0);
}

} // namespace mlac::sim
