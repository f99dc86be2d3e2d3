#include "lib/Model/KernelSets.h"

#include "mlir/Support/DebugStringHelper.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using llvm::Expected;

namespace mlac::model {

llvm::Error refuseAttribute(StringRef expected, Attribute found) {
  return llvm::createStringError("in models/, expected " + expected +
                                 ", but found " +
                                 (found ? debugString(found) : "nothing"));
}

Expected<std::string> substitute(StringRef text, const Variables &variables) {
  std::string result;
  while (text.contains("${")) {
    auto [before, rest] = text.split("${");
    auto [name, after] = rest.split('}');
    auto variable = variables.find(name);
    if (variable == variables.end())
      return llvm::createStringError("in models/, the variable '" + name +
                                     "' has no value here");
    result.append(before).append(variable->second);
    text = after;
  }
  return result.append(text);
}

Attribute KernelSets::lookup(StringRef name) const {
  auto found = std::ranges::find(definitions, name, &Definition::name);
  return found == definitions.end() ? nullptr : found->value;
}

Attribute KernelSets::resolve(Attribute attribute) const {
  auto reference = dyn_cast_if_present<FlatSymbolRefAttr>(attribute);
  Attribute target = reference ? lookup(reference.getValue()) : nullptr;
  return target ? target : attribute;
}

/// Whether the cache's format, without any `_fnuz`, is among `names`.
static bool isFormatAmong(ArrayAttr names, const Variables &variables) {
  std::string format = variables.lookup("format");
  StringRef stem = format;
  stem.consume_back(kFnuzSuffix);
  return llvm::is_contained(names, StringAttr::get(names.getContext(), stem));
}

Expected<std::vector<KernelSets::Options>>
KernelSets::listProduct(DictionaryAttr set, const Variables &variables) const {
  Options own;
  ArrayRef<Attribute> choices;
  for (NamedAttribute field : set) {
    std::string key = field.getName().str();
    auto list = dyn_cast<ArrayAttr>(field.getValue());
    if (list && key == "with") {
      choices = list.getValue();
    } else if (list && key == "if_format") {
      if (!isFormatAmong(list, variables))
        return std::vector<Options>();
    } else if (isa<UnitAttr>(field.getValue())) {
      own.try_emplace(key);
    } else if (auto text = dyn_cast<StringAttr>(field.getValue())) {
      Expected<std::string> value = substitute(text, variables);
      if (!value)
        return value.takeError();
      if (!value->empty())
        own[key] = *value == kFlagValue ? "" : *value;
    } else {
      return refuseAttribute("a flag or a string for '" + key + "'",
                             field.getValue());
    }
  }

  std::vector<Options> product{own};
  for (Attribute choice : choices) {
    Expected<std::vector<Options>> alternatives =
        listOptions(choice, variables);
    if (!alternatives)
      return alternatives.takeError();
    for (const Options &chosen : std::exchange(product, {}))
      for (const Options &alternative : *alternatives)
        product.emplace_back(chosen).insert(alternative.begin(),
                                            alternative.end());
  }
  return product;
}

Expected<std::vector<KernelSets::Options>>
KernelSets::listOptions(Attribute set, const Variables &variables) const {
  set = resolve(set);
  if (auto dictionary = dyn_cast_if_present<DictionaryAttr>(set))
    return listProduct(dictionary, variables);
  auto elements = dyn_cast_if_present<ArrayAttr>(set);
  if (!elements)
    return refuseAttribute("a dictionary, an array or the name of one", set);
  std::vector<Options> all;
  for (Attribute element : elements) {
    Expected<std::vector<Options>> some = listOptions(element, variables);
    if (!some)
      return some.takeError();
    llvm::append_range(all, *some);
  }
  return all;
}

llvm::Error KernelSets::expand(Attribute set, const Variables &variables,
                               std::vector<StockKernel> &kernels) const {
  Expected<std::vector<Options>> all = listOptions(set, variables);
  if (!all)
    return all.takeError();
  for (Options &options : *all) {
    StockKernel &kernel = kernels.emplace_back();
    if (auto family = options.extract("family"))
      kernel.name.family = family.mapped();
    if (auto heads = options.extract("typical_heads");
        heads && !llvm::to_integer(heads.mapped(), kernel.typicalHeads, 10))
      return refuseAttribute("a number for 'typical_heads'", set);
    kernel.name.options = std::move(options);
  }
  return llvm::Error::success();
}

} // namespace mlac::model
