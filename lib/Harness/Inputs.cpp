#include "lib/Harness/Inputs.h"

#include "lib/Harness/PlanSizes.h"
#include "lib/Harness/RandomTensor.h"
#include "lib/Harness/TensorFile.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/xxhash.h"

#include <cmath>

using namespace mlir;

namespace mlac::run {
namespace {

/// What the user gave for one argument.
struct Given {
  const Operand &argument;
  std::optional<Input> loaded;
  /// The text after `name=`.
  std::optional<StringRef> shape, value, range;

  bool isTensor() const { return isa<TensorType>(argument.type); }
  Type getElementType() const { return getElementTypeOrSelf(argument.type); }
  ArrayRef<int64_t> getDeclaredShape() const {
    return isTensor() ? cast<TensorType>(argument.type).getShape()
                      : ArrayRef<int64_t>();
  }
};

} // namespace

//===----------------------------------------------------------------------===//
// What the user gave
//===----------------------------------------------------------------------===//

static Given *lookUp(MutableArrayRef<Given> all, StringRef name) {
  Given *found = llvm::find_if(
      all, [&](const Given &given) { return given.argument.name == name; });
  return found == all.end() ? nullptr : found;
}

static Error loadFile(MutableArrayRef<Given> all, StringRef path,
                      MLIRContext &context,
                      function_ref<void(StringRef)> warn) {
  Expected<std::vector<NamedTensor>> tensors = readTensorFile(path, context);
  if (!tensors)
    return tensors.takeError();
  for (auto &[name, tensor] : *tensors) {
    Given *given = lookUp(all, name);
    if (!given) {
      warn(llvm::formatv("'{0}' holds '{1}', which is no argument", path, name)
               .str());
      continue;
    }
    // Frameworks type packed bytes in many ways.
    if (given->getElementType().isInteger(8) &&
        Tensor::getElementSize(tensor.getElementType()) == 1)
      tensor = tensor.asBytes();
    if (tensor.getElementType() != given->getElementType() ||
        failed(verifyCompatibleShape(tensor.getShape(),
                                     given->getDeclaredShape())))
      return makeError("'{0}' holds '{1}' as {2}, but the function takes {3}",
                       path, name, Type(tensor.getType()),
                       given->argument.type);
    given->loaded = {tensor, ("from " + path).str()};
  }
  return Error::success();
}

/// Stores each `name=text` of `option` in that argument's `field`.
static Error assign(MutableArrayRef<Given> all, StringRef option,
                    ArrayRef<std::string> assignments,
                    std::optional<StringRef> Given::*field) {
  for (StringRef assignment : assignments) {
    auto refuse = [&](const Twine &why) {
      return makeError("{0} {1}: {2}", option, assignment, why.str());
    };
    if (!assignment.contains('='))
      return refuse("expected NAME=...");
    auto [name, text] = assignment.rsplit('=');
    Given *given = lookUp(all, name);
    if (!given) {
      auto names = llvm::map_range(
          all, [](const Given &other) { return other.argument.name; });
      return refuse("no such argument; the function takes " +
                    llvm::join(names, ", "));
    }
    if (given->isTensor() == (field == &Given::value))
      return refuse(given->isTensor() ? "only a scalar can be set"
                                      : "this is a scalar; use --set");
    if (given->isTensor() && given->loaded)
      return refuse("this tensor comes " + given->loaded->origin);
    given->*field = text;
  }
  return Error::success();
}

static Expected<std::vector<Given>> collect(ArrayRef<Operand> arguments,
                                            const InputOptions &options) {
  std::vector<Given> all;
  for (const Operand &argument : arguments)
    all.push_back({argument});
  for (StringRef path : options.files) {
    if (all.empty())
      return makeError("--input {0}: the function takes no arguments", path);
    if (Error error =
            loadFile(all, path, *arguments[0].type.getContext(), options.warn))
      return error;
  }
  if (Error error = assign(all, "--shape", options.shapes, &Given::shape))
    return error;
  if (Error error = assign(all, "--set", options.values, &Given::value))
    return error;
  if (Error error = assign(all, "--range", options.ranges, &Given::range))
    return error;
  return all;
}

/// Points out that `program` might have made an option unnecessary.
static StringRef hintAtProgram(Value use) {
  return use ? "" : ", or give the source program with --check=FILE";
}

//===----------------------------------------------------------------------===//
// Shapes
//===----------------------------------------------------------------------===//

/// The sizes that are known without inference.
static Expected<Shape> getGivenShape(const Given &given) {
  if (given.loaded)
    return Shape(given.loaded->value.getShape());
  Shape shape(given.getDeclaredShape());
  if (!given.shape)
    return shape;

  Shape wanted;
  for (StringRef text : llvm::split(*given.shape, 'x')) {
    int64_t &size = wanted.emplace_back(ShapedType::kDynamic);
    if (text != "?" && (!llvm::to_integer(text, size, 10) || size < 0))
      return makeError("--shape {0}={1}: expected sizes such as 4x64x576",
                       given.argument.name, *given.shape);
  }
  if (failed(verifyCompatibleShape(wanted, shape)))
    return makeError("--shape {0}={1}: the function takes {2}",
                     given.argument.name, *given.shape, given.argument.type);
  for (auto [size, wantedSize] : llvm::zip_equal(shape, wanted))
    if (ShapedType::isDynamic(size))
      size = wantedSize;
  return shape;
}

static Expected<std::vector<Shape>>
getShapes(ArrayRef<Given> all, func::FuncOp program, func::FuncOp plan) {
  std::vector<Shape> shapes;
  for (const Given &given : all)
    if (Error error = getGivenShape(given).moveInto(shapes.emplace_back()))
      return error;
  if (program)
    inferSizes(program, shapes);
  else if (plan)
    inferSizesFromChecks(plan, shapes);

  std::string missing;
  for (auto [given, shape] : llvm::zip_equal(all, shapes))
    if (ShapedType::isDynamicShape(shape))
      missing += " --shape " + given.argument.name + "=" + formatShape(shape);
  if (!missing.empty())
    return makeError("some sizes are not known; fill in{0}", missing);
  return shapes;
}

//===----------------------------------------------------------------------===//
// Values
//===----------------------------------------------------------------------===//

static bool fits(int64_t value, Type type) {
  unsigned width = reference::getBitWidth(type);
  return width == 1 ? llvm::isUInt<1>(value) : llvm::isIntN(width, value);
}

/// Each of these fills `tensor` and returns its origin. `use` is the argument
/// in the program, or null.
static Expected<std::string> setScalar(Tensor &tensor, const Given &given,
                                       BlockArgument use) {
  Type type = given.argument.type;
  if (!given.value) {
    std::optional<double> usual =
        use && isa<FloatType>(type) ? getUsualValue(use) : std::nullopt;
    if (!usual)
      return makeError("'{0}' has no value; use --set {0}=VALUE{1}",
                       given.argument.name, hintAtProgram(use));
    tensor.setFloat(0, *usual);
    return llvm::formatv("{0}, by default", llvm::format("%g", *usual));
  }

  double number = 0;
  int64_t integer = 0;
  if (isa<FloatType>(type) && !given.value->getAsDouble(number))
    tensor.setFloat(0, number);
  else if (isa<IntegerType>(type) &&
           llvm::to_integer(*given.value, integer, 10) && fits(integer, type))
    tensor.setInteger(0, integer);
  else
    return makeError("--set {0}={1}: expected an {2}", given.argument.name,
                     *given.value, type);
  return given.value->str();
}

static Expected<std::string> drawIntegers(Tensor &tensor, StringRef name,
                                          Range<int64_t> range,
                                          BlockArgument use, uint64_t seed) {
  Order order = use ? getOrder(use) : Order::Any;
  if (order == Order::Distinct &&
      uint64_t(range.high) - uint64_t(range.low) < uint64_t(tensor.getSize()))
    return makeError("'{0}' needs {1} distinct values, which [{2}, {3}) lacks",
                     name, tensor.getSize(), range.low, range.high);
  fillUniform(tensor, range, order, seed);
  return llvm::formatv("{0} in [{1}, {2})",
                       order == Order::Any          ? "random"
                       : order == Order::Increasing ? "increasing"
                                                    : "distinct",
                       range.low, range.high);
}

static Expected<std::string> drawFromRange(Tensor &tensor, StringRef name,
                                           StringRef text, BlockArgument use,
                                           uint64_t seed) {
  Type type = tensor.getElementType();
  auto [low, high] = text.split(':');
  Range<double> floats{};
  Range<int64_t> integers{};
  if (isa<IntegerType>(type) && llvm::to_integer(low, integers.low, 10) &&
      llvm::to_integer(high, integers.high, 10) &&
      integers.low < integers.high && fits(integers.low, type) &&
      fits(integers.high - 1, type))
    return drawIntegers(tensor, name, integers, use, seed);
  if (!isa<FloatType>(type) || low.getAsDouble(floats.low) ||
      high.getAsDouble(floats.high) || floats.low >= floats.high ||
      !std::isfinite(floats.high - floats.low))
    return makeError(
        "--range {0}={1}: expected LOW:HIGH within {2}, with LOW below HIGH",
        name, text, type);
  fillUniform(tensor, floats, seed);
  return llvm::formatv("random in [{0}, {1})", low, high);
}

static Expected<std::string> draw(Tensor &tensor, const Given &given,
                                  BlockArgument use, ArrayRef<Shape> shapes,
                                  const InputOptions &options) {
  StringRef name = given.argument.name;
  // By name, so that a tensor does not change when another does.
  uint64_t seed = options.seed + llvm::xxh3_64bits(name);
  if (given.range)
    return drawFromRange(tensor, name, *given.range, use, seed);
  if (use && isTensorScale(use))
    return drawFromRange(tensor, name, "0.5:1", use, seed);
  if (std::optional<RowUse> rows = use ? findRowUse(use) : std::nullopt;
      rows && (rows->cache.format || !options.traits.empty())) {
    if (Error error = fillRows(tensor, *rows, options.traits, seed))
      return makeError("'{0}': {1}", name, toString(std::move(error)));
    return options.traits.empty() ? "random in its format"
                                  : "random, as --data says";
  }
  if (isa<FloatType>(tensor.getElementType())) {
    fillNormal(tensor, seed);
    return "random normal";
  }

  std::optional<Range<int64_t>> range;
  if (tensor.getElementType().isInteger(1))
    range = {0, 2};
  else if (use)
    range = getSensibleRange(use, shapes);
  if (!range)
    return makeError(
        "cannot tell which values suit '{0}'; use --range {0}=LOW:HIGH{1}",
        name, hintAtProgram(use));
  return drawIntegers(tensor, name, *range, use, seed);
}

Expected<std::vector<Input>> makeInputs(ArrayRef<Operand> arguments,
                                        func::FuncOp program,
                                        const InputOptions &options,
                                        func::FuncOp plan) {
  if (!program && !options.traits.empty())
    return makeError("--data needs the source program: use --check=FILE");
  Expected<std::vector<Given>> all = collect(arguments, options);
  if (!all)
    return all.takeError();
  Expected<std::vector<Shape>> shapes = getShapes(*all, program, plan);
  if (!shapes)
    return shapes.takeError();

  std::vector<Input> inputs;
  for (auto [index, given, shape] : llvm::enumerate(*all, *shapes)) {
    if (given.loaded && !given.value) {
      inputs.push_back(*given.loaded);
      continue;
    }
    Expected<Tensor> tensor = Tensor::create(given.getElementType(), shape);
    if (!tensor)
      return tensor.takeError();
    BlockArgument use = program ? program.getArgument(index) : BlockArgument();
    Expected<std::string> origin =
        given.isTensor() ? draw(*tensor, given, use, *shapes, options)
                         : setScalar(*tensor, given, use);
    if (!origin)
      return origin.takeError();
    inputs.push_back({*tensor, *origin});
  }
  return inputs;
}

} // namespace mlac::run
