#include "lib/Instrument/SiteBuilder.h"

#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace mlac::sim {
namespace {

enum EntryArgument : uint8_t { kThread = 1, kExecuteHook, kAccessHook };

std::string describe(const DebugLoc &location) {
  if (!location || location.getLine() == 0)
    return "an unknown location";
  return formatv("{0}:{1}:{2}", location->getFilename(), location.getLine(),
                 location.getCol());
}

bool isNarrowInteger(Type *type) {
  return type->isIntegerTy() && type->getIntegerBitWidth() < 32;
}

} // namespace

SiteBuilder::SiteBuilder(Function &entry)
    : IRBuilder<>(&entry.front(), entry.front().begin()), entry(entry),
      siteType(StructType::get(getPtrTy(), getPtrTy(), getInt32Ty(),
                               getInt32Ty(), getInt32Ty())),
      table(new GlobalVariable(*entry.getParent(), siteType,
                               /*isConstant=*/true, GlobalValue::PrivateLinkage,
                               nullptr, "sites")),
      frame(CreateAlloca(getInt64Ty(), getInt32(1), "frame")) {}

Constant *SiteBuilder::getString(StringRef text) {
  Constant *&string = strings[text];
  if (!string)
    string = CreateGlobalString(text);
  return string;
}

Constant *SiteBuilder::addSite(StringRef instruction, size_t tiedCount,
                               size_t operandCount, bool repeats) {
  sites.push_back(ConstantStruct::get(
      siteType,
      {getString(instruction), getString(describe(getCurrentDebugLocation())),
       getInt32(tiedCount), getInt32(operandCount), getInt32(repeats)}));
  return ConstantExpr::getGetElementPtr(siteType, table,
                                        getInt64(sites.size() - 1));
}

unsigned SiteBuilder::countSlots(const ModelCall::Operand &operand) const {
  Type *type = operand.value ? operand.value->getType() : operand.resultType;
  return divideCeil(entry.getDataLayout().getTypeStoreSize(type), sizeof(Slot));
}

void SiteBuilder::storeSlot(unsigned index, Value *value) {
  if (!value || contents[index] == value)
    return;
  contents[index] = value;
  if (isa<UndefValue>(value))
    value =
        getInt(APInt::getSplat(64 * countSlots({value}), APInt(32, kPoison)));
  else if (isNarrowInteger(value->getType()))
    value = CreateZExt(value, getInt32Ty());
  CreateAlignedStore(value, CreateConstGEP1_64(getInt64Ty(), frame, index),
                     Align::Of<Slot>());
}

Value *SiteBuilder::loadSlot(unsigned index, Type *type) {
  Value *value = CreateAlignedLoad(
      isNarrowInteger(type) ? getInt32Ty() : type,
      CreateConstGEP1_64(getInt64Ty(), frame, index), Align::Of<Slot>());
  contents[index] = CreateTrunc(value, type);
  loads.emplace_back(contents[index]);
  return contents[index];
}

SmallVector<Value *> SiteBuilder::emitModelCall(const ModelCall &call) {
  auto operands = concat<const ModelCall::Operand>(call.tied, call.operands);
  SmallVector<unsigned> starts = {0};
  for (const ModelCall::Operand &operand : operands)
    starts.push_back(starts.back() + countSlots(operand));
  size_t count = starts.back(), tiedCount = starts[call.tied.size()];

  if (std::exchange(contentsBlock, GetInsertBlock()) != GetInsertBlock())
    llvm::fill(contents, nullptr);
  contents.resize(std::max(contents.size(), count));
  for (auto [operand, start] : zip_first(operands, starts))
    storeSlot(start, operand.value);

  Value *site =
      addSite(call.instruction, tiedCount, count - tiedCount, call.repeats);
  if (call.guard)
    site = CreateSelect(call.guard, site, ConstantPointerNull::get(getPtrTy()));
  CreateCall(FunctionType::get(getVoidTy(),
                               {getPtrTy(), getPtrTy(), getPtrTy()}, false),
             entry.getArg(kExecuteHook), {entry.getArg(kThread), site, frame});

  SmallVector<Value *> results;
  for (auto [operand, start] : zip_first(operands, starts)) {
    if (operand.resultType)
      results.push_back(loadSlot(start, operand.resultType));
    if (unsigned width = countSlots(operand); width > 1)
      std::fill_n(&contents[start], width, nullptr);
  }
  return results;
}

Value *SiteBuilder::emitAccess(StringRef instruction, AccessKind kind,
                               Value *pointer, Value *size, Align alignment) {
  auto *type = FunctionType::get(getPtrTy(),
                                 {getPtrTy(), getPtrTy(), pointer->getType(),
                                  getInt64Ty(), getInt32Ty(), getInt32Ty()},
                                 false);
  return CreateCall(type, entry.getArg(kAccessHook),
                    {entry.getArg(kThread), addSite(instruction, 0, 0, false),
                     pointer, CreateZExt(size, getInt64Ty()),
                     getInt32(alignment.value()),
                     getInt32(to_underlying(kind))});
}

GlobalVariable *SiteBuilder::finish() {
  RecursivelyDeleteTriviallyDeadInstructionsPermissive(loads);
  frame->setOperand(0, getInt32(contents.size()));
  table->replaceInitializer(
      ConstantArray::get(ArrayType::get(siteType, sites.size()), sites));
  return table;
}

} // namespace mlac::sim
