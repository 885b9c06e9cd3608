#include "core/error.h"
#include "core/file.h"
#include "tools/cli/console.h"
#include "tools/cli/option_kinds.h"
#include "tools/report/comparison.h"

int main(int argc, char** argv) {
  using namespace unet::tools;
  std::vector<std::filesystem::path> runs;
  std::filesystem::path out = "comparison.html";
  Option folders = option(
      {"RUN", "DIR...", "The folders of the runs, or folders of folds."},
      [&](const std::string& given) { runs.emplace_back(given); }, [] { return ""; });
  folders.repeats = true;
  const Command command{
      "unet_compare",
      "Writes a page that compares the scores, curves and options of several runs.",
      {{"Options", {folders, path_option({"--out", "FILE", "The HTML file to write."}, out)}}},
      "  unet_compare runs/* --out runs.html"};

  return run_command(command, argc, argv, [&] {
    if (runs.empty()) throw unet::InputError("expected at least one RUN (see --help)");
    if (out.extension() != ".html" && out.extension() != ".htm")
      throw unet::InputError("--out {}: the page's name must end in .html", out.string());
    unet::write_file(out, comparison_html(runs));
    print_result("the page is " + out.string());
    return 0;
  });
}
