#include "tools/train/lr_find_files.h"

#include <algorithm>
#include <cmath>
#include "core/file.h"
#include "core/format.h"
#include "tools/cli/console.h"
#include "tools/report/chart.h"
#include "tools/report/report.h"

namespace unet::tools {

void present_lr_find(const LrFindResult& sweep, const std::filesystem::path& folder) {
  std::string csv = "lr,loss\n";
  for (size_t i = 0; i < sweep.rates.size(); ++i)
    csv += fmt::format("{:.7g},{:.7g}\n", sweep.rates[i], sweep.losses[i]);
  write_file(folder / "lr_find.csv", csv);

  // The last steps would dwarf the valley.
  std::vector<Curve> curves{{"loss, as a moving average", sweep.losses}};
  while (curves[0].values.size() > 1 && curves[0].values.back() > 2 * sweep.losses[0])
    curves[0].values.pop_back();
  std::string verdict = "the loss never fell, so there is no rate to suggest";
  if (sweep.suggested) {
    verdict = fmt::format("suggested: --lr {:.1e}", sweep.rates[*sweep.suggested]);
    curves.push_back({verdict, std::vector<double>(*sweep.suggested + 1, NAN)});
    curves[1].values.back() = sweep.losses[*sweep.suggested];
  }
  Abscissa rates{"rate"};
  for (int decade = 0; decade <= LrFindResult::kDecades; ++decade)
    rates.marks.emplace_back(1 + decade * LrFindResult::kSteps / LrFindResult::kDecades,
                             fmt::format("{:g}", LrFindResult::kFirstLr * std::pow(10, decade)));
  write_file(folder / "lr_find.html",
             page("Learning rates", "<div class=\"pair\">" + chart(curves, rates) + "</div>"));
  print_result(verdict);
  print_result(fmt::format("the plot is {}", (folder / "lr_find.html").string()));
}

}  // namespace unet::tools
