// For comparing the runtime's declarations of a driver with its vendor's.

#ifndef MLAC_TEST_UNIT_RUNTIME_DECLARATIONS_H
#define MLAC_TEST_UNIT_RUNTIME_DECLARATIONS_H

#include <gtest/gtest.h>

namespace mlac::test {

/// A type as the runtime spells it: enums are int, and handles and a GPU's
/// addresses are void *.
template <typename T>
struct Plain : std::conditional<std::is_enum_v<T>, int, T> {
  static_assert(!std::is_enum_v<T> ||
                sizeof(std::conditional_t<std::is_enum_v<T>, T, int>) ==
                    sizeof(int));
};
template <>
struct Plain<unsigned long long> : std::type_identity<void *> {};
template <typename T>
struct Plain<T *>
    : std::add_pointer<std::conditional_t<std::is_class_v<T>, void,
                                          typename Plain<T>::type>> {};
template <typename R, typename... Parameters>
struct Plain<R(Parameters...)> : std::type_identity<typename Plain<R>::type(
                                     typename Plain<Parameters>::type...)> {};

} // namespace mlac::test

/// Compiles only if the vendor declares `symbol` with that type.
#define MLAC_EXPECT_TYPE(symbol, ...)                                          \
  testing::StaticAssertTypeEq<                                                 \
      mlac::test::Plain<std::remove_pointer_t<decltype(+symbol)>>::type,       \
      __VA_ARGS__>();

#endif // MLAC_TEST_UNIT_RUNTIME_DECLARATIONS_H
