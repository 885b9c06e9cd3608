#pragma once

#include <string>

#include "core/notice.h"
#include "nn/optim/schedule.h"
#include "nn/train/checkpoint/run_record.h"

namespace unet {

struct ResumeRequest {
  std::string checkpoint;  ///< Its name, for messages.
  ScheduleOptions schedule;
  int64_t steps_per_epoch = 0;
  bool precision_is_auto = false;
};

/// Throws InputError, naming the option or the file, unless the run that `now` describes can go on
/// from `saved` as that would have. It tells of the two changes that are allowed to alter the
/// result: more epochs, and a device whose own precision is another.
void check_resume(const RunRecord& now, const RunRecord& saved, const ResumeRequest& request,
                  const Notice& note, const Notice& warn);

}  // namespace unet
