#include "lib/Model/KernelBuilder.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace mlac::model {

SmallVector<int64_t> getShape(int64_t dynamicAxes, ArrayRef<int64_t> tail) {
  SmallVector<int64_t> shape(dynamicAxes, ShapedType::kDynamic);
  llvm::append_range(shape, tail);
  return shape;
}

RankedTensorType getTensorType(int64_t dynamicAxes, Type element) {
  return RankedTensorType::get(getShape(dynamicAxes), element);
}

RankedTensorType getRowsType(int64_t dynamicAxes, int64_t rowSize,
                             Type element) {
  return RankedTensorType::get(getShape(dynamicAxes, rowSize), element);
}

// A stock kernel has no source file, so diagnostics give its name in that
// place.
KernelBuilder::KernelBuilder(const KernelName &name, const FormatTable &formats)
    : ImplicitLocOpBuilder(FileLineColLoc::get(&formats.getContext(),
                                               "<" + name.str() + ">", 0, 0),
                           &formats.getContext()),
      kernelName(name), formats(formats) {
  getContext()->loadDialect<arith::ArithDialect, func::FuncDialect>();
  function =
      func::FuncOp::create(getLoc(), name.str(), getFunctionType({}, {}));
  setInsertionPointToStart(function->addEntryBlock());
}

const std::string *KernelBuilder::findOption(const Twine &key) {
  usedOptions.insert(key.str());
  auto found = kernelName.options.find(key.str());
  return found == kernelName.options.end() ? nullptr : &found->second;
}

void KernelBuilder::refuse(const Twine &reason) {
  if (firstError.empty())
    firstError = reason.str();
}

bool KernelBuilder::hasFlag(const Twine &key) {
  const std::string *value = findOption(key);
  if (value && !value->empty())
    refuse("gives '" + key + "' a value, but it takes none");
  return value != nullptr;
}

int64_t KernelBuilder::getNumberOption(const Twine &key,
                                       std::optional<int64_t> fallback) {
  const std::string *value = findOption(key);
  int32_t number = 0;
  if (!value && fallback)
    return *fallback;
  if (!value || !llvm::to_integer(*value, number, 10))
    refuse("needs '" + key + "=' and a number");
  return number;
}

IntegerAttr KernelBuilder::getNumberOptionAttr(const Twine &key) {
  return findOption(key) ? getI32IntegerAttr(getNumberOption(key)) : nullptr;
}

Type KernelBuilder::getTypeOption(const Twine &key, Type fallback) {
  const std::string *value = findOption(key);
  if (Type type = value ? findElementType(*value, *getContext()) : fallback)
    return type;
  refuse("needs '" + key + "=' and a type, such as bf16 or e4m3");
  return getBF16Type();
}

RowStorage KernelBuilder::getFormatOption(const Twine &key, int64_t width) {
  std::string reason;
  if (const std::string *name = findOption(key)) {
    llvm::Expected<RowStorage> storage = formats.find(*name, width);
    if (storage)
      return *storage;
    reason = ": " + toString(storage.takeError());
  }
  refuse("needs '" + key + "=' and a format whose rows can be " + Twine(width) +
         " wide" + reason);
  return {width, getBF16Type()};
}

StringRef KernelBuilder::getWordOption(const Twine &key,
                                       ArrayRef<StringRef> words) {
  const std::string *word = findOption(key);
  if (!word)
    return "";
  if (llvm::is_contained(words, *word))
    return *word;
  refuse("needs '" + key + "=' and one of " + llvm::join(words, ", "));
  return "";
}

DictionaryAttr KernelBuilder::getNameAttrs(const Twine &name) {
  return getDictionaryAttr(
      getNamedAttr(mla::MLADialect::kNameAttr, getStringAttr(name)));
}

Value KernelBuilder::addArgument(const Twine &name, Type type) {
  argumentNames.push_back(getNameAttrs(name));
  return function->front().addArgument(
      type, NameLoc::get(getStringAttr(name), getLoc()));
}

Value KernelBuilder::addOptionalArgument(const Twine &name, Type type,
                                         Type numberType) {
  const std::string *value = findOption(name);
  if (!value)
    return nullptr;
  if (numberType && *value == "number")
    return addArgument(name, numberType);
  return addArgument(
      name, value->empty() ? type
                           : cast<ShapedType>(type).clone(getTypeOption(name)));
}

Value KernelBuilder::addOptionalScale(const Twine &name) {
  return addOptionalArgument(name, RankedTensorType::get({1}, getF32Type()),
                             getF32Type());
}

void KernelBuilder::addResult(StringRef name, Value value) {
  if (!value)
    return;
  results.push_back(value);
  resultNames.push_back(getNameAttrs(name));
}

llvm::Expected<OwningOpRef<func::FuncOp>> KernelBuilder::finish() {
  for (StringRef key : llvm::make_first_range(kernelName.options))
    if (!usedOptions.contains(key))
      refuse("has no use for '" + key + "'");
  if (!firstError.empty())
    return llvm::createStringError("kernel '" + kernelName.str() + "' " +
                                   firstError);
  func::ReturnOp::create(*this, results);
  function->setFunctionType(getFunctionType(
      function->front().getArgumentTypes(), ValueRange(results).getTypes()));
  function->setAllArgAttrs(argumentNames);
  function->setAllResultAttrs(resultNames);
  return std::move(function);
}

} // namespace mlac::model
