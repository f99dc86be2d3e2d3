#include "runtime/LinearEquation.h"

#include <algorithm>
#include <numeric>

using namespace mlac::runtime;

/// A few milliseconds.
static constexpr int kMaxSteps = 1 << 17;

/// The least `x >= 0` with `coefficient * x >= sum`.
static Wide countToReach(Wide sum, uint64_t coefficient) {
  return sum <= 0 ? 0 : ((sum - 1) / coefficient) + 1;
}

void LinearEquation::addTerm(Wide coefficient, Wide limit) {
  if (coefficient == 0 || limit == 0)
    return;
  totalReach += coefficient * limit;
  Term *end = terms.data() + count;
  Term *place = std::find_if(terms.data(), end, [&](const Term &term) {
    return term.coefficient <= coefficient;
  });
  if (place != end && place->coefficient == coefficient) {
    place->limit += limit;
    return;
  }
  std::copy_backward(place, end, end + 1);
  *place = {static_cast<uint64_t>(coefficient), limit};
  ++count;
}

/// The least value of unknown `index` that is worth trying.
///
/// In `6x + 4y`, three of y are worth two of x. So if there is a solution,
/// there is one in which y < 3 or x is within 2 of its limit. That leaves a few
/// values of x, however long the axes are.
Wide LinearEquation::skipEquivalent(size_t index, Wide sum) const {
  const Term &term = terms[index];
  Wide nearLimit = term.limit;
  for (size_t i = index + 1; i < count; ++i) {
    const Term &later = terms[i];
    uint64_t divisor = std::gcd(term.coefficient, later.coefficient);
    Wide untraded = (term.coefficient / divisor) - 1;
    sum -= std::min(untraded, later.limit) * later.coefficient;
    if (untraded < later.limit)
      nearLimit =
          std::min(nearLimit, term.limit + 1 - (later.coefficient / divisor));
  }
  return std::min(nearLimit, countToReach(sum, term.coefficient));
}

/// `reach` is the largest sum of the terms from `index` on.
Answer LinearEquation::search(size_t index, Wide sum, Wide reach,
                              int &stepsLeft) const {
  if (sum < 0 || sum > reach)
    return Answer::No;
  if (index == count)
    return Answer::Yes;
  auto [coefficient, limit] = terms[index];
  reach -= coefficient * limit;
  Wide first = countToReach(sum - reach, coefficient);
  Wide last = std::min(limit, sum / coefficient);
  if (last - first > 1)
    first = std::max(first, skipEquivalent(index, sum));
  for (Wide x = last; x >= first; --x) {
    if (--stepsLeft < 0)
      return Answer::TooHard;
    Answer answer =
        search(index + 1, sum - (coefficient * x), reach, stepsLeft);
    if (answer != Answer::No)
      return answer;
  }
  return Answer::No;
}

Answer LinearEquation::hasSolution(Wide sum) const {
  int stepsLeft = kMaxSteps;
  return search(0, sum, totalReach, stepsLeft);
}
