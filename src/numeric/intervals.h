// The last tier: chunks of real numbers, each enclosed by MPFR at whatever precision it takes.
#pragma once

#include <memory>
#include <vector>

#include "core/elements.h"
#include "core/shape.h"

namespace goldref {

// Each number is exactly a point, or lies strictly between two. Being strict decides a midpoint plus a tail too small
// for any precision, as in LogSoftmax([-1e9, 32]). A chunk of one number broadcasts.
class Intervals {
 public:
  // Sets the precision of the intervals that this thread makes while it lives.
  class Precision {
   public:
    explicit Precision(long bits);
    ~Precision();
    Precision(const Precision&) = delete;
    Precision& operator=(const Precision&) = delete;

   private:
    long outer_;
  };

  Intervals(double exact);  // NOLINT(*-explicit-*): constants in formulas
  static Intervals load(const Source& source, Range range);
  static Intervals pi();

  // Writes the elements whose rounding is certain, lists the others, and returns their number. Into an integer type,
  // numbers are truncated and saturated, and NaN is 0.
  Index roundInto(const Sink& out, Index* undecided) const;

  friend Intervals operator+(const Intervals& a, const Intervals& b) { return a.plus(b); }
  friend Intervals operator-(const Intervals& a, const Intervals& b) { return a.plus(-b); }
  friend Intervals operator*(const Intervals& a, const Intervals& b) { return a.times(b); }
  friend Intervals operator/(const Intervals& a, const Intervals& b) { return a.over(b); }
  Intervals operator-() const;

  // formula.h describes these.
  [[nodiscard]] Intervals plus(const Intervals& b) const;
  [[nodiscard]] Intervals times(const Intervals& b) const;
  [[nodiscard]] Intervals over(const Intervals& b) const;
  [[nodiscard]] Intervals abs() const;
  [[nodiscard]] Intervals sqrt() const;
  [[nodiscard]] Intervals exp() const;
  [[nodiscard]] Intervals expm1() const;
  [[nodiscard]] Intervals log() const;
  [[nodiscard]] Intervals log1p() const;
  [[nodiscard]] Intervals erf() const;
  [[nodiscard]] Intervals erfc() const;
  [[nodiscard]] Intervals sin() const;
  [[nodiscard]] Intervals cos() const;
  [[nodiscard]] Intervals atan() const;
  [[nodiscard]] Intervals clamp(double low, double high) const;
  [[nodiscard]] Intervals nthRoot(int degree) const;
  [[nodiscard]] Intervals pow(const Intervals& exponent) const;
  [[nodiscard]] Intervals ifNegative(const Intervals& then, const Intervals& otherwise) const;
  [[nodiscard]] Intervals sum() const;

  struct Interval;

 private:
  template <class Make>
  static Intervals generate(Index count, const Make& make);
  template <class Function>
  Intervals map(const Function& function) const;
  template <class Function>
  Intervals zip(const Intervals& other, const Function& function) const;

  Intervals() = default;
  [[nodiscard]] Index size() const;
  [[nodiscard]] const Interval& operator[](Index i) const;

  std::shared_ptr<const std::vector<Interval>> items_;
};

}  // namespace goldref
