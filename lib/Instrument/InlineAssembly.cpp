#include "lib/Instrument/InlineAssembly.h"

#include "lib/Instrument/PtxParser.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/InlineAsm.h"

#include <deque>

using namespace llvm;

namespace mlac::sim {
namespace {

struct Register {
  Value *value;
  bool isWritable;
  bool isMentioned = false;
};

/// Follows the value of each register through the statements.
class Translator {
public:
  Translator(SiteBuilder &builder, CallInst &call);

  bool translate(ArrayRef<PtxStatement> statements);

  SmallVector<Value *> getOutputs() const {
    return map_to_vector(outputs,
                         [](Register *output) { return output->value; });
  }

private:
  Register *addRegister(const Twine &name, Value *value, bool isWritable);
  bool declare(const PtxStatement &statement);
  bool foldComparison(const PtxStatement &statement);
  bool emit(const PtxStatement &statement, bool isLast);
  Value *evaluate(StringRef term);
  Value *evaluateAddress(ArrayRef<StringRef> terms);
  bool isDestination(const PtxStatement::Operand &operand) const;

  SiteBuilder &builder;
  std::deque<Register> registers;
  StringMap<Register *> byName;
  SmallVector<Register *> outputs;
};

Register *Translator::addRegister(const Twine &name, Value *value,
                                  bool isWritable) {
  return byName[name.str()] = &registers.emplace_back(value, isWritable);
}

Translator::Translator(SiteBuilder &builder, CallInst &call)
    : builder(builder) {
  addRegister("_", PoisonValue::get(builder.getInt64Ty()), true);
  auto *members = dyn_cast<StructType>(call.getType());
  const Use *argument = call.arg_begin();
  auto constraints =
      cast<InlineAsm>(call.getCalledOperand())->ParseConstraints();
  for (auto [number, constraint] : enumerate(constraints)) {
    std::string name = "$" + std::to_string(number);
    size_t tiedTo = 0;
    if (constraint.Type == InlineAsm::isOutput) {
      Type *type = members ? members->getElementType(number) : call.getType();
      outputs.push_back(addRegister(name, PoisonValue::get(type), true));
    } else if (constraint.Type != InlineAsm::isInput) {
      continue;
    } else if (to_integer(constraint.Codes.front(), tiedTo)) {
      outputs[tiedTo]->value = *argument++;
      byName[name] = outputs[tiedTo];
    } else {
      addRegister(name, *argument++, false);
    }
  }
}

Value *Translator::evaluate(StringRef term) {
  if (term.consume_front("!")) {
    Value *predicate = evaluate(term);
    return predicate ? builder.CreateNot(predicate) : nullptr;
  }
  if (Register *named = byName.lookup(term)) {
    named->isMentioned = true;
    return named->value;
  }
  int64_t integer = 0;
  if (to_integer(term, integer))
    return builder.getInt64(integer);
  uint32_t bits = 0;
  if (term.consume_front_insensitive("0f") && to_integer(term, bits, 16))
    return builder.getInt32(bits);
  double real = 0;
  if (to_float(term, real))
    return ConstantFP::get(builder.getFloatTy(), real);
  return nullptr;
}

Value *Translator::evaluateAddress(ArrayRef<StringRef> terms) {
  Value *sum = nullptr;
  for (StringRef term : terms) {
    Value *value = evaluate(term);
    if (!value || !value->getType()->isIntOrPtrTy())
      return nullptr;
    value = value->getType()->isPointerTy()
                ? builder.CreatePtrToInt(value, builder.getInt64Ty())
                : builder.CreateSExt(value, builder.getInt64Ty());
    sum = sum ? builder.CreateAdd(sum, value) : value;
  }
  return sum;
}

bool Translator::declare(const PtxStatement &statement) {
  StringRef type = statement.operands.front().terms.front();
  unsigned width = 1;
  if (type != ".pred" && !to_integer(type.substr(2), width))
    return false;
  if (width == 0 || width > 64)
    return false;
  for (const PtxStatement::Operand &operand : drop_begin(statement.operands))
    for (StringRef name : operand.terms)
      addRegister(name, PoisonValue::get(builder.getIntNTy(width)), true);
  return true;
}

/// `setp.ne.b32 p, x, 0` is how assembly turns an operand into a predicate. As
/// a model call it would displace the accumulator from the frame.
bool Translator::foldComparison(const PtxStatement &statement) {
  auto isSingle = [](const auto &operand) { return operand.terms.size() == 1; };
  if (!is_contained({"setp.ne.b32", "setp.ne.u32", "setp.ne.s32"},
                    statement.opcode) ||
      !statement.guard.empty() || statement.operands.size() != 3 ||
      !all_of(statement.operands, isSingle) ||
      !isDestination(statement.operands[0]) ||
      statement.operands[2].terms[0] != "0")
    return false;
  Value *value = evaluate(statement.operands[1].terms[0]);
  if (!value || !value->getType()->isIntegerTy())
    return false;
  Register *predicate = byName[statement.operands[0].terms[0]];
  predicate->value = builder.CreateIsNotNull(value);
  predicate->isMentioned = true;
  return true;
}

bool Translator::isDestination(const PtxStatement::Operand &operand) const {
  return !operand.isAddress && all_of(operand.terms, [&](StringRef term) {
    Register *named = byName.lookup(term);
    return named && named->isWritable;
  });
}

bool Translator::emit(const PtxStatement &statement, bool isLast) {
  ModelCall call{.instruction = statement.opcode.str(),
                 .repeats = statement.repeats};
  if (!statement.guard.empty()) {
    call.guard = evaluate(statement.guard);
    if (!call.guard || !call.guard->getType()->isIntegerTy(1))
      return false;
  }

  SmallVector<Register *> destinations;
  for (auto [position, operand] : enumerate(statement.operands)) {
    if (operand.isAddress) {
      call.operands.push_back({evaluateAddress(operand.terms)});
      continue;
    }
    bool isWritten = position == 0 && isDestination(operand);
    for (StringRef term : operand.terms) {
      Value *value = evaluate(term);
      call.operands.push_back({value, isWritten ? value->getType() : nullptr});
      if (isWritten)
        destinations.push_back(byName[term]);
    }
  }
  if (!all_of(call.operands, [](const auto &operand) { return operand.value; }))
    return false;

  // Outputs that the text never names are there to be ordered after it.
  SmallVector<Register *> written;
  for (Register *output : outputs)
    if (isLast && !output->isMentioned) {
      call.tied.push_back({output->value, output->value->getType()});
      written.push_back(output);
    }
  written.append(destinations);

  for (auto [target, value] : zip_equal(written, builder.emitModelCall(call)))
    target->value = value;
  return true;
}

bool Translator::translate(ArrayRef<PtxStatement> statements) {
  return all_of(statements, [&](const PtxStatement &statement) {
    if (statement.opcode == ".reg")
      return declare(statement);
    return foldComparison(statement) ||
           emit(statement, &statement == &statements.back());
  });
}

} // namespace

std::optional<SmallVector<Value *>> emitInlineAssembly(SiteBuilder &builder,
                                                       CallInst &call) {
  auto statements =
      parsePtx(cast<InlineAsm>(call.getCalledOperand())->getAsmString());
  Translator translator(builder, call);
  if (!statements || !translator.translate(*statements))
    return std::nullopt;
  return translator.getOutputs();
}

} // namespace mlac::sim
