// A pseudo-spectral solver of two-dimensional flow in a periodic box. It checks itself against
// exact answers, lets two shear layers roll up, and draws their vorticity in turbulence.png.
#include <cmath>
#include <ingot/fft.hpp>
#include <ingot/ingot.hpp>
#include <iostream>
#include <numbers>

#include "picture.hpp"

using namespace ingot;

constexpr int side = 128;
constexpr double viscosity = 1e-3;
constexpr double time_step = 0.02;
constexpr double pi = std::numbers::pi;
constexpr std::complex<double> i(0, 1);

/// The state is the vorticity's Fourier transform, in which a derivative is a product.
class Flow {
 public:
  explicit Flow(const Array& vorticity) : state_(fft::rfft2(vorticity) * is_resolved_) {}

  Array vorticity() const { return fft::irfft2(state_); }
  /// How fast the vorticity changes by being carried along.
  Array advection() const { return fft::irfft2(advection(state_)); }

  /// Runge and Kutta's fourth-order method, with viscosity integrated exactly.
  void advance(int steps) {
    const Array decay = exp(-viscosity * k_squared_ * time_step / 2).eval();
    for (int step = 0; step < steps; ++step) {
      const Array a = time_step * advection(state_);
      const Array b = time_step * advection(decay * (state_ + a / 2));
      const Array c = time_step * advection(decay * state_ + b / 2);
      const Array d = time_step * advection(decay * (decay * state_ + c));
      state_ = decay * (decay * (state_ + a / 6) + (b + c) / 3) + d / 6;
    }
  }

 private:
  Array advection(const Array& w) const {
    const Array stream = w / where(k_squared_ == 0, 1, k_squared_);
    const Array u = fft::irfft2(i * ky_ * stream);
    const Array v = fft::irfft2(-i * kx_ * stream);
    return -fft::rfft2(u * fft::irfft2(i * kx_ * w) + v * fft::irfft2(i * ky_ * w)) * is_resolved_;
  }

  Array kx_ = fft::rfftfreq(side, 1.0 / side).eval();
  Array ky_ = fft::fftfreq(side, 1.0 / side)(_, newaxis).eval();
  Array k_squared_ = (square(kx_) + square(ky_)).eval();
  /// Products of higher frequencies would fold back onto these.
  Array is_resolved_ = (maximum(kx_, abs(ky_)) < side / 3.0).eval();
  Array state_;
};

int main() try {
  const Array x = linspace(0, 2 * pi, side, {.endpoint = false});
  const Array y = x(_, newaxis);

  // Taylor and Green's vortices only fade. Two waves of different lengths carry each other.
  const Array vortices = sin(3 * x) * sin(4 * y);
  Flow fading(vortices);
  fading.advance(10);
  const Array faded = vortices * std::exp(-25 * viscosity * 10 * time_step);
  const Array carried = 1.5 * sin(x) * sin(2 * y);
  const Array errors =
      abs(fading.vorticity() - faded) + abs(Flow(cos(x) + cos(2 * y)).advection() - carried);
  const auto error = max(errors).item<double>();

  const auto layer = [&](double middle) { return 5 / square(cosh(5 * (y - middle))); };
  Flow flow(layer(pi / 2) - layer(3 * pi / 2) + 0.1 * cos(x));
  const Array before = flow.vorticity().eval();
  flow.advance(400);
  const Array after = flow.vorticity();
  picture::save("turbulence.png", 0.5 + concatenate({before, after}, 1) / 10);

  // Viscosity can only take from the squared vorticity.
  const auto kept = (sum(square(after)) / sum(square(before))).item<double>();
  const bool is_right = error < 1e-12 && kept > 0.5 && kept < 1;
  std::cout << (is_right ? "" : "WRONG: ") << "The largest error is " << error
            << ", and the layers keep " << kept << " of their enstrophy. See turbulence.png.\n";
  return is_right ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
