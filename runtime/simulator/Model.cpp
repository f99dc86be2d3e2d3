#include "runtime/simulator/Model.h"

#include <map>
#include <regex>

namespace mlac::sim {
namespace {

using Table = std::vector<std::pair<std::regex, Model>>;

Table buildTable() {
  Table table;
  std::regex dot(R"(\.)");
  for (auto getFamily :
       {getTrapModels, amd::getArithmeticModels, amd::getBarrierModels,
        amd::getCounterModels, amd::getCrossLaneModels, amd::getMfmaModels,
        amd::getRegisterModels, nvidia::getArithmeticModels,
        nvidia::getAsyncCopyModels, nvidia::getBarrierModels,
        nvidia::getMatrixMoveModels, nvidia::getMBarrierModels,
        nvidia::getMmaModels, nvidia::getRegisterModels, nvidia::getWarpModels,
        nvidia::getWgmmaModels})
    for (const Model &model : getFamily())
      table.emplace_back(std::regex_replace(model.pattern, dot, R"(\.)"),
                         model);
  return table;
}

Behavior decode(const char *instruction, const char *chip) {
  static const Table table = buildTable();
  std::cmatch match;
  for (const auto &[pattern, model] : table) {
    if (!std::regex_match(instruction, match, pattern))
      continue;
    if (*chip && !std::regex_match(chip, std::regex(model.chips)))
      return [chip](Thread &, Operands) {
        violate(chip, " lacks this instruction");
      };
    return model.decode(Qualifiers(match.begin() + 1, match.end()));
  }
  return [](Thread &, Operands) {
    violate("the simulator has no model of this instruction");
  };
}

} // namespace

std::vector<Behavior> decodeSites(const Image &image) {
  std::map<std::string_view, Behavior> decoded;
  std::vector<Behavior> behaviors;
  for (const Site &site : std::span(image.sites, image.siteCount)) {
    Behavior &behavior = decoded[site.instruction];
    if (!behavior)
      behavior = decode(site.instruction, image.chip);
    behaviors.push_back(behavior);
  }
  return behaviors;
}

} // namespace mlac::sim
