// Debian's Expat takes its hash salt from this function, which glibc has only from 2.36 on. With a
// copy of its own, the wheel also runs on Ubuntu 22.04.

#include <sys/random.h>

#include <cerrno>
#include <cstddef>
#include <exception>

extern "C" void arc4random_buf(void* buffer, size_t size) {
  for (size_t done = 0; done < size;) {
    const ssize_t count = getrandom(static_cast<char*>(buffer) + done, size - done, 0);
    if (count < 0 && errno != EINTR) std::terminate();
    if (count > 0) done += count;
  }
}
