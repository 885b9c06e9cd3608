#include <cstdlib>

#include "core/volume/plans_json.h"
#include "tests/fuzz/target.h"

// One object serves as plans.json and as dataset.json. What is read must survive being written.
void unet::test::fuzz(std::string_view bytes) {
  const OrderedJson both = parse_ordered_json(bytes);
  const VolumePlans plans = read_plans(both, both, "own");
  if (read_plans(plans_json(plans), dataset_json(plans), "own").network != plans.network)
    std::abort();
}
