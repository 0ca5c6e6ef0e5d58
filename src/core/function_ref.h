#pragma once

#include <concepts>
#include <type_traits>
#include <utility>

namespace goldref {

template <class Signature>
class FunctionRef;

// A callable parameter that, unlike std::function, neither owns nor allocates (std::function_ref in C++26).
template <class Result, class... Args>
class FunctionRef<Result(Args...)> {
 public:
  template <std::invocable<Args...> Callable>
    requires std::is_object_v<Callable>
  FunctionRef(const Callable& callable)  // NOLINT(*-explicit-*): stands in for any callable
      : callable_(&callable), call_([](const void* erased, Args... arguments) -> Result {
          return (*static_cast<const Callable*>(erased))(std::forward<Args>(arguments)...);
        }) {}

  Result operator()(Args... arguments) const { return call_(callable_, std::forward<Args>(arguments)...); }

 private:
  const void* callable_;
  Result (*call_)(const void*, Args...);
};

}  // namespace goldref
