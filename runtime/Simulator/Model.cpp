#include "runtime/Simulator/Model.h"

#include <map>
#include <regex>

namespace mlac::sim {
namespace {

struct Entry {
  std::regex pattern;
  /// How the names of the vendor's chips start.
  std::string_view vendor;
  Model model;
};

std::vector<Entry> buildTable() {
  std::vector<Entry> table;
  std::regex dot(R"(\.)");
  auto add = [&](std::string_view vendor,
                 std::initializer_list<Models> families) {
    for (const Models &family : families)
      for (const Model &model : family)
        table.push_back(
            {std::regex(std::regex_replace(model.pattern, dot, R"(\.)")),
             vendor, model});
  };
  add("", {getGlobalAtomicModels(), getTimerModels(), getTrapModels()});
  add("gfx", {amd::getArithmeticModels(), amd::getBarrierModels(),
              amd::getConversionModels(), amd::getCounterModels(),
              amd::getCrossLaneModels(), amd::getDirectLoadModels(),
              amd::getMfmaModels(), amd::getRegisterModels(),
              amd::getScaledMfmaModels(), amd::getTransposedReadModels()});
  add("sm_", {nvidia::getArithmeticModels(), nvidia::getAsyncCopyModels(),
              nvidia::getBarrierModels(), nvidia::getClusterBarrierModels(),
              nvidia::getConversionModels(), nvidia::getMatrixMoveModels(),
              nvidia::getMBarrierModels(), nvidia::getMmaModels(),
              nvidia::getReductionModels(), nvidia::getRegisterModels(),
              nvidia::getRemoteMemoryModels(), nvidia::getTensorCopyModels(),
              nvidia::getWarpModels(), nvidia::getWgmmaModels()});
  add("sm_", {nvidia::tcgen05::getAllocationModels(),
              nvidia::tcgen05::getMmaModels(), nvidia::tcgen05::getMoveModels(),
              nvidia::tcgen05::getSynchronizationModels()});
  return table;
}

Behavior decode(const char *instruction, const char *chip) {
  static const std::vector<Entry> table = buildTable();
  std::cmatch match;
  bool isKnown = false;
  for (const auto &[pattern, vendor, model] : table) {
    if (!std::regex_match(instruction, match, pattern))
      continue;
    if (!*chip || (std::string_view(chip).starts_with(vendor) &&
                   std::regex_match(chip, std::regex(model.chips))))
      return model.decode(Qualifiers(match.begin() + 1, match.end()));
    isKnown = true;
  }
  if (isKnown)
    return [chip](Thread &, Operands) {
      violate(chip, " lacks this instruction");
    };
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
