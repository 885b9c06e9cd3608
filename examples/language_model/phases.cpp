#include "phases.h"

#include <charconv>
#include <cmath>

namespace lm {
namespace {

using namespace unet;

constexpr std::array kMomenta{0.8, 0.7, 0.8};

double parse_rate(std::string_view text, const std::string& whole) {
  double rate = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), rate);
  if (error != std::errc() || end != text.end() || !std::isfinite(rate) || rate <= 0)
    throw InputError("--lr {}: expected a number above 0, LOW:HIGH or :HIGH", whole);
  return rate;
}

/// fastai's slice(high).
std::vector<double> tenth_but_last(double high, int groups) {
  std::vector<double> rates(groups, high / 10);
  rates.back() = high;
  return rates;
}

std::vector<double> parse_rates(const std::string& text, int groups) {
  const size_t colon = text.find(':');
  if (colon == text.npos) return {parse_rate(text, text)};
  const double high = parse_rate(text.substr(colon + 1), text);
  if (colon == 0) return tenth_but_last(high, groups);
  return spread_lr(parse_rate(text.substr(0, colon), text), high, groups);
}

}  // namespace

std::vector<Phase> phases_of(const TrainOptions& options, int groups) {
  const int64_t frozen = options.freeze_epochs;
  const std::string usual = frozen > 0 ? "2e-3" : "1e-3";
  const std::vector<double> lr = parse_rates(options.lr.empty() ? usual : options.lr, groups);
  const auto cycle = [&](std::vector<double> rates, double pct_start, double div) {
    return OneCycle{.lr = std::move(rates),
                    .pct_start = pct_start,
                    .div = div,
                    .moms = kMomenta,
                    .weight_decay = options.weight_decay};
  };
  if (frozen == 0) return {{{0, options.epochs}, 0, cycle(lr, 0.25, 25)}};

  if (options.init.empty()) throw InputError("--freeze-epochs needs --init, the weights to keep");
  if (lr.size() > 1)
    throw InputError("--freeze-epochs spreads the learning rate itself; give --lr one number");
  return {{{0, frozen}, groups - 1, cycle(tenth_but_last(lr[0], groups), 0.99, 25)},
          {{frozen, frozen + options.epochs},
           0,
           cycle(spread_lr(lr[0] / 200, lr[0] / 2, groups), 0.3, 5)}};
}

}  // namespace lm
