#include "tests/sim/cards.h"

#include <nlohmann/json.hpp>

#include <array>
#include <stdexcept>

namespace unet::sim {

std::string Card::json() const {
  return nlohmann::json{{"deviceName", name},
                        {"deviceVer", version},
                        {"multiProcessorCount", multiprocessors},
                        {"maxSharedMemoryPerBlockOptin", shared_memory_opt_in},
                        {"maxCtasPerSM", blocks_per_multiprocessor},
                        {"maxThreadsPerSM", threads_per_multiprocessor},
                        {"totalGlobalMem", memory},
                        {"smClockRateKHz", clock_khz},
                        {"memClockRateKHz", memory_clock_khz},
                        {"l2CacheSize", l2_bytes},
                        {"memoryBusWidth", memory_bus_bits},
                        {"smCountOrigin", 0},  // The whole device.
                        {"oversizedSharedMemoryPerBlock", 0},
                        {"warpSize", 32},
                        {"maxSharedMemoryPerBlock", 49152},
                        {"reservedSharedMemoryPerBlock", 1024},
                        {"maxRegistersPerSM", 65536},
                        {"regsPerBlock", 65536},
                        {"maxThreadsPerBlock", 1024},
                        {"maxBlockSize", {1024, 1024, 64}},
                        {"maxGridSize", {2147483647, 65535, 65535}},
                        {"supportCoopLaunch", 1},
                        {"pciDeviceId", 0},
                        {"isTccDriver", 0},
                        {"cudaDeviceId", 0},
                        {"driverVer", 13000}}
      .dump();
}

const Card& card_named(std::string_view name) {
  static constexpr std::array<Card, 5> kCards{{
      {"H100", 900, 132, 232448, 32, 2048, 85'000'000'000, 1980000, 2619000, 52428800, 5120},
      {"RTX3090", 860, 82, 101376, 16, 1536, 25'400'000'000, 1695000, 9751000, 6291456, 384},
      {"RTX4090", 890, 128, 101376, 24, 1536, 25'400'000'000, 2520000, 10501000, 75497472, 384},
      {"RTX5090", 1200, 170, 101376, 24, 1536, 33'600'000'000, 2407000, 14001000, 100663296, 512},
      {"T4", 750, 40, 65536, 16, 1024, 15'800'000'000, 1590000, 5001000, 4194304, 256},
  }};
  for (const Card& card : kCards) {
    if (card.name == name) return card;
  }
  throw std::invalid_argument("the simulator has no card named " + std::string(name));
}

}  // namespace unet::sim
