// Reads a manifest. Whatever a launch relies on is validated here, once.

#include "runtime/Manifest.h"

#include "runtime/JsonNesting.h"
#include "runtime/JsonNode.h"
#include "runtime/TensorMap.h"
#include "runtime/Types.h"

#include <bit>
#include <set>

using namespace mlac::runtime;
using Operands = std::span<const Operand>;

namespace {
struct Form {
  const char *name;
  Expression::Kind kind;
  size_t arity;
};
} // namespace

static constexpr auto kForms = [] {
  using enum Expression::Kind;
  return std::to_array<Form>(
      {{"dim", Dim, 2},         {"stride", Stride, 2},
       {"scalar", Scalar, 1},   {"processors", Processors, 0},
       {"value", Value, 1},     {"select", Select, 3},
       {"add", Add, 2},         {"sub", Sub, 2},
       {"mul", Mul, 2},         {"div", Div, 2},
       {"ceildiv", CeilDiv, 2}, {"rem", Rem, 2},
       {"min", Min, 2},         {"max", Max, 2},
       {"eq", Eq, 2},           {"ne", Ne, 2},
       {"lt", Lt, 2},           {"le", Le, 2},
       {"and", And, 2},         {"or", Or, 2}});
}();

/// Bound the recursion of reading expressions, and of evaluating them.
static constexpr int kMaxNesting = 200;
static constexpr int kMaxDepth = 4096;
static constexpr int kMaxThreads = 1024;
static constexpr int kMaxAlignment = 256;

static size_t parseTensorIndex(const JsonNode &node, Operands operands) {
  size_t index = node.asIndex(operands.size(), "operand");
  if (operands[index].isScalar())
    node.reject("must name a tensor, found '", operands[index].name, "'");
  return index;
}

static size_t parseScalarIndex(const JsonNode &node, Operands operands) {
  size_t index = node.asIndex(operands.size(), "operand");
  if (!operands[index].isScalar())
    node.reject("must name a scalar, found '", operands[index].name, "'");
  return index;
}

/// The expression may use the values that `function` has so far.
static Expression parseExpression(const JsonNode &node,
                                  const Function &function) {
  if (!node.isList())
    return {.constant = node.asInteger()};

  std::vector<JsonNode> items = node.asList();
  if (items.empty())
    node.reject("is an empty expression");
  const Form &form = items[0].asOneOf(kForms, &Form::name);
  if (items.size() != form.arity + 1)
    node.reject("must give '", form.name, "' ", form.arity, " inputs, found ",
                items.size() - 1);

  Expression expression{.kind = form.kind};
  auto dependOn = [&](const Expression &input) {
    expression.readsResults |= input.readsResults;
    expression.depth = std::max(expression.depth, input.depth + 1);
  };
  Operands operands = function.operands;
  switch (form.kind) {
  case Expression::Kind::Dim:
  case Expression::Kind::Stride:
    expression.index = parseTensorIndex(items[1], operands);
    expression.axis =
        items[2].asIndex(operands[expression.index].info.rank, "axis");
    expression.readsResults = expression.index >= function.argumentCount;
    break;
  case Expression::Kind::Scalar:
    expression.index = parseScalarIndex(items[1], operands);
    if (operands[expression.index].info.type == MLAC_F32)
      items[1].reject("must name an integer, found an f32");
    break;
  case Expression::Kind::Value:
    expression.index =
        items[1].asIndex(function.values.size(), "earlier value");
    dependOn(function.values[expression.index]);
    break;
  default:
    for (const JsonNode &item : std::span(items).subspan(1))
      dependOn(
          expression.children.emplace_back(parseExpression(item, function)));
  }
  if (expression.depth > kMaxDepth)
    node.reject("is nested over ", kMaxDepth, " deep, counting its values");
  return expression;
}

/// For what inference evaluates, before there are results.
static Expression parseInferred(const JsonNode &node,
                                const Function &function) {
  Expression expression = parseExpression(node, function);
  if (expression.readsResults)
    node.reject("may read only arguments, but reads a result");
  return expression;
}

static int64_t parseDenseAxes(const JsonNode &node, int64_t rank) {
  int64_t least = node.hasFlag("contiguous_rows") && rank > 0 ? 1 : 0;
  return node.has("dense_axes") ? node["dense_axes"].asInteger(least, rank)
                                : least;
}

/// Reads all but the sizes, which differ between arguments and results.
static Operand parseOperand(const JsonNode &node) {
  const TypeInfo &type = node["type"].asOneOf(kTypes, &TypeInfo::name);
  Operand operand{.name = node["name"].asString(),
                  .info = {.type = type.type, .rank = MLAC_SCALAR},
                  .elementSize = type.size};
  if (!node.has("shape")) {
    if (type.type != MLAC_F32 && type.type != MLAC_I32 && type.type != MLAC_I64)
      node.reject("is a scalar, so must be f32, i32 or i64; found ", type.name);
    return operand;
  }

  size_t rank = node["shape"].asList().size();
  if (rank > MLAC_MAX_RANK)
    node.reject("has rank ", rank, "; the limit is ", MLAC_MAX_RANK);
  int64_t alignment = node["alignment"].asInteger(type.size, kMaxAlignment);
  if (!std::has_single_bit(static_cast<uint64_t>(alignment)))
    node["alignment"].reject("must be a power of two, found ", alignment);
  operand.info.rank = static_cast<int32_t>(rank);
  operand.info.alignment = static_cast<int32_t>(alignment);
  operand.info.dense_axes =
      static_cast<int32_t>(parseDenseAxes(node, operand.info.rank));
  operand.info.contiguous_rows = operand.info.dense_axes > 0;
  return operand;
}

static Operand parseArgument(const JsonNode &node) {
  Operand argument = parseOperand(node);
  argument.info.written = node.hasFlag("written");
  if (node.has("fp8"))
    argument.info.fp8 = node["fp8"].asOneOf(kTypes, &TypeInfo::name).type;
  if (argument.isScalar()) {
    if (argument.info.written)
      node.reject("is a scalar, so cannot be written");
    return argument;
  }
  std::ranges::transform(node["shape"].asList(), argument.info.shape,
                         [](const JsonNode &size) -> int64_t {
                           return size.isNull() ? int64_t{MLAC_ANY_SIZE}
                                                : size.asInteger(0);
                         });
  return argument;
}

/// Leaves out the shape's expressions, which may use values.
static Operand parseResult(const JsonNode &node) {
  Operand result = parseOperand(node);
  result.info.written = true;
  std::ranges::transform(node["shape"].asList(), result.info.shape,
                         [](const JsonNode &size) -> int64_t {
                           return size.isList() ? int64_t{MLAC_ANY_SIZE}
                                                : size.asInteger(0);
                         });
  return result;
}

static void parseValues(const JsonNode &node, Function &function) {
  std::vector<JsonNode> values = node.asList();
  if (values.size() > kMaxValues)
    node.reject("has ", values.size(), " entries; the limit is ", kMaxValues);
  for (const JsonNode &value : values)
    function.values.push_back(parseExpression(value, function));
}

static Check parseCheck(const JsonNode &node, const Function &function) {
  Check check{parseExpression(node["condition"], function),
              node["message"].asString()};
  check.readsResults = check.condition.readsResults;
  for (const JsonNode &value : node["values"].asList()) {
    check.values.push_back(parseExpression(value, function));
    check.readsResults |= check.values.back().readsResults;
  }
  return check;
}

static Parameter parseParameter(const JsonNode &node,
                                const Function &function) {
  using enum Parameter::Kind;
  if (node.has("pointer"))
    return {Pointer, parseTensorIndex(node["pointer"], function.operands)};
  if (node.has("scalar"))
    return {Scalar, parseScalarIndex(node["scalar"], function.operands)};
  if (node.has("i64"))
    return {Integer, 0, parseExpression(node["i64"], function)};
  if (node.has("workspace"))
    return {Workspace, 0, parseExpression(node["workspace"], function)};
  if (node.hasFlag("trip"))
    return {Trip};
  node.reject("has no 'pointer', 'scalar', 'i64', 'workspace' or 'trip'");
}

static MappedTensor parseTensorMap(const JsonNode &node,
                                   const Function &function) {
  MappedTensor tensor{parseParameter(node["start"], function),
                      node["element_bytes"].asInteger(1, 8)};
  if (!node["start"].has("pointer") && !node["start"].has("workspace"))
    node["start"].reject("has no 'pointer' or 'workspace'");
  for (const JsonNode &axis : node["axes"].asList())
    tensor.axes.insert(tensor.axes.begin(),
                       {parseExpression(axis["size"], function),
                        parseExpression(axis["stride"], function),
                        static_cast<uint32_t>(
                            axis["box"].asInteger(1, TensorMap::kMaxBoxSize))});
  if (tensor.axes.empty() || tensor.axes.size() > TensorMap::kMaxRank ||
      !std::has_single_bit(tensor.axes.front().box) ||
      tensor.axes.front().box < TensorMap::kMinRowBytes ||
      tensor.axes.front().box > TensorMap::kMaxRowBytes)
    node["axes"].reject("must have 1 to ", TensorMap::kMaxRank,
                        " entries, the last with a box of 32, 64 or 128");
  return tensor;
}

static LaunchStep parseLaunch(const JsonNode &node, const Function &function) {
  LaunchStep step{
      node["kernel"].asString(), parseExpression(node["blocks"], function),
      static_cast<int>(node["threads"].asInteger(1, kMaxThreads)),
      static_cast<int>(node["shared_bytes"].asInteger(0, INT32_MAX)),
      node.hasFlag("overlaps")};
  for (const JsonNode &parameter : node["parameters"].asList())
    step.parameters.push_back(parseParameter(parameter, function));
  if (step.parameters.size() > kMaxParameters)
    node.reject("has ", step.parameters.size(), " parameters; the limit is ",
                kMaxParameters);
  if (node.has("tensor_maps"))
    for (const JsonNode &map : node["tensor_maps"].asList())
      step.tensorMaps.push_back(parseTensorMap(map, function));
  if (step.tensorMaps.size() > kMaxTensorMaps)
    node.reject("has ", step.tensorMaps.size(), " tensor maps; the limit is ",
                kMaxTensorMaps);
  return step;
}

static void parseStep(const JsonNode &node, Function &function) {
  Loop loop{{.constant = 1}, function.steps.size()};
  std::vector<JsonNode> launches{node};
  if (node.has("repeat")) {
    loop.count = parseExpression(node["repeat"]["count"], function);
    launches = node["repeat"]["steps"].asList();
  }
  for (const JsonNode &step : launches)
    function.steps.push_back(parseLaunch(step["launch"], function));
  loop.end = function.steps.size();
  if (loop.begin < loop.end)
    function.loops.push_back(std::move(loop));
}

static Function parseFunction(const JsonNode &node,
                              std::span<const CodeObject> objects) {
  Function function{node["name"].asString(),
                    &objects[node["object"].asIndex(objects.size(), "object")]};
  for (const JsonNode &argument : node["arguments"].asList())
    function.operands.push_back(parseArgument(argument));
  function.argumentCount = function.operands.size();
  std::vector<JsonNode> results = node["results"].asList();
  for (const JsonNode &result : results)
    function.operands.push_back(parseResult(result));
  for (Operand &operand : function.operands)
    operand.info.name = operand.name.c_str();

  if (node.has("values"))
    parseValues(node["values"], function);
  for (size_t i = 0; i < results.size(); ++i)
    for (const JsonNode &size : results[i]["shape"].asList())
      function.operands[function.argumentCount + i].shape.push_back(
          parseInferred(size, function));
  for (const JsonNode &check : node["checks"].asList())
    function.checks.push_back(parseCheck(check, function));
  function.workspace = parseInferred(node["workspace"], function);
  for (const JsonNode &step : node["steps"].asList())
    parseStep(step, function);
  return function;
}

/// Takes the object's bytes from the front of `code`.
static CodeObject parseObject(const JsonNode &node, std::string_view &code) {
  const auto &kind = node["kind"].asOneOf(CodeObject::kKindNames);
  CodeObject object{
      node["target"].asString(),
      static_cast<CodeObject::Kind>(&kind - CodeObject::kKindNames.data())};
  for (const JsonNode &feature : node["features"].asList())
    object.features.push_back(feature.asString());
  if (node.has("driver")) {
    std::vector<JsonNode> parts = node["driver"].asList();
    if (parts.size() != 2)
      node["driver"].reject("must be a major and a minor version");
    object.driver = {parts[0].asInteger(0, INT32_MAX),
                     parts[1].asInteger(0, INT32_MAX)};
  }

  auto size = static_cast<size_t>(node["size"].asInteger(1));
  if (size > code.size())
    node.reject("has ", size, " bytes, but only ", code.size(), " remain");
  object.bytes = code.substr(0, size);
  code.remove_prefix(size);
  if (object.kind != CodeObject::Kind::Ptx &&
      !object.bytes.starts_with("\177ELF"))
    node.reject("is not an ELF file");
  return object;
}

static nlohmann::json parseJson(std::string_view text) {
  // The parser's callback could do this, but is quadratic in a list's size.
  if (nestsDeeperThan(text, kMaxNesting))
    fail(MLAC_ERROR_BUNDLE, "manifest is nested over ", kMaxNesting, " deep");
  try {
    return nlohmann::json::parse(text);
  } catch (const nlohmann::json::exception &error) {
    fail(MLAC_ERROR_BUNDLE, "manifest is not valid JSON: ", error.what());
  }
}

Manifest mlac::runtime::parseManifest(std::string_view json,
                                      std::string_view code) {
  nlohmann::json document = parseJson(json);
  JsonNode root(document, "manifest");

  Manifest manifest;
  for (const JsonNode &object : root["objects"].asList())
    manifest.objects.push_back(parseObject(object, code));
  if (!code.empty())
    root.reject("leaves ", code.size(), " bytes after the last object");

  std::set<std::pair<std::string, const CodeObject *>> seen;
  for (const JsonNode &node : root["functions"].asList()) {
    Function function = parseFunction(node, manifest.objects);
    if (!seen.emplace(function.name, function.object).second)
      node.reject("repeats '", function.name, "' for the same object");
    manifest.functions.push_back(std::move(function));
  }
  return manifest;
}
