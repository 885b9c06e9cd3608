#pragma once

#include <string>

namespace unet::tools {

// Results go to standard output; all else goes to standard error, a line a message.

/// Keeps a file from taking the number of a closed stream, and a write past a limit from killing.
void prepare_console();
/// Throws Error if any result was lost. That is no reason to stop work that also makes files.
void require_results_written();

void print_result(const std::string& line);
void print_note(const std::string& text);
void print_warning(const std::string& text);
/// Each line of it is an error of its own.
void print_error(const std::string& lines);

/// On a terminal, a bar that the next line of any kind replaces. Elsewhere, such as in a job's log,
/// a plain line every half minute.
void print_progress(const std::string& label, double fraction, const std::string& detail);

/// Such as "0:07" or "1:02:03".
std::string format_duration(double seconds);

/// With two digits even when a step takes minutes, such as "140.6" or "0.0071".
std::string format_rate(double per_second);

}  // namespace unet::tools
