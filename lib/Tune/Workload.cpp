#include "lib/Tune/Workload.h"

#include "lib/Harness/Check.h"
#include "lib/Harness/Uses.h"

using namespace mlir;

namespace mlac::tune {

Error Workload::makeArguments(const run::InputOptions &options) {
  func::FuncOp function = getFunction();
  if (function.isExternal())
    return makeError("'{0}' has no body", function.getName());
  std::vector<run::Operand> operands;
  for (auto [index, declared] : llvm::enumerate(function.getArgumentTypes())) {
    auto name = function.getArgAttrOfType<StringAttr>(
        index, mla::MLADialect::kNameAttr);
    Type type = declared;
    if (auto buffer = dyn_cast<MemRefType>(type))
      type = RankedTensorType::get(buffer.getShape(), buffer.getElementType());
    operands.push_back({name.str(), type});
  }
  auto inputs = run::makeInputs(operands, function, options);
  if (!inputs)
    return inputs.takeError();
  for (auto [operand, input] : llvm::zip_equal(operands, *inputs)) {
    if (input.value.getSize() == 0)
      return makeError("'{0}' is empty, so there is nothing to time",
                       operand.name);
    arguments.push_back({operand.name, input.value});
  }
  return Error::success();
}

std::string Workload::describe() const {
  std::string text = getFunction().getName().str() + ":";
  for (const auto &[name, tensor] : arguments)
    if (tensor.getRank() > 0)
      text += " " + name + "=" + run::formatShape(tensor.getShape());
  return text;
}

int64_t Workload::count(const mla::Axis &axis) const {
  std::vector<run::Shape> shapes;
  shapes.reserve(arguments.size());
  for (const run::NamedTensor &argument : arguments)
    shapes.emplace_back(argument.tensor.getShape());
  return run::countAlong(axis, getFunction(), shapes);
}

Expected<run::Call> Workload::createCall(const run::Loaded &loaded) const {
  run::Signature signature =
      run::getSignature(loaded.getFunction(), *getProgram().getContext());
  return run::Call::create(loaded.callable, loaded.device, arguments,
                           signature.results);
}

Expected<std::string> Workload::findFault(run::Call &call) {
  Expected<std::vector<run::NamedTensor>> outputs = call.run();
  if (!outputs)
    return toString(outputs.takeError());
  func::FuncOp function = getFunction();
  auto compare = [&]() -> std::string {
    for (const auto &[name, rows, verdict] :
         run::judge(function, *outputs, *expected))
      if (!verdict.passed)
        return name.str() + ": " + verdict.description;
    return "";
  };
  // Interpreting is slow. It is done again only for a schedule that may have
  // broken a top-k's near tie the other way.
  bool isKnown = expected.has_value();
  std::string fault = isKnown ? compare() : "";
  if (!isKnown || (!fault.empty() && !function.getOps<mla::TopKOp>().empty())) {
    if (Error error = run::interpret(function, arguments, checkedRows, *outputs)
                          .moveInto(expected))
      return error;
    fault = compare();
  }
  return fault;
}

} // namespace mlac::tune
