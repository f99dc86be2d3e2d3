#include "lib/Model/KernelName.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

using namespace llvm;

namespace mlac::model {

Expected<KernelName> KernelName::parse(StringRef text) {
  if (!Regex("^[a-z_]+(\\.[a-z_]+(=[a-z0-9_]+)?)*$").match(text))
    return createStringError("'" + text +
                             "' is not a kernel's name, such as "
                             "'topk.lengths.rank=2.scores=f32'");
  auto [family, rest] = text.split('.');
  KernelName name{family.str()};
  for (StringRef option : split(rest, '.'))
    if (auto [key, value] = option.split('=');
        !key.empty() && !name.options.emplace(key, value).second)
      return createStringError("kernel '" + text + "' repeats '" + key + "'");
  return name;
}

std::string KernelName::str() const {
  std::string text = family;
  for (const auto &[key, value] : options)
    text.append(".").append(key).append(value.empty() ? "" : "=").append(value);
  return text;
}

} // namespace mlac::model
