#include "table.hpp"

#include <cmath>
#include <iomanip>
#include <iostream>
#include <sstream>
#include <string>

namespace bench {
namespace {

constexpr int workload_width = 18;

std::string fixed(double value, int decimals) {
  std::ostringstream text;
  text << std::fixed << std::setprecision(decimals) << value;
  return text.str();
}

struct Row {
  std::string workload, weft_ms, peer, peer_ms, ratio, target, share, notes;
};

void print(const Row& row) {
  using std::left, std::right, std::setw;
  std::cout << left << setw(workload_width) << row.workload << right << setw(9) << row.weft_ms
            << "  " << left << setw(14) << row.peer << right << setw(9) << row.peer_ms << setw(7)
            << row.ratio << setw(8) << row.target << setw(9) << row.share << row.notes << '\n'
            << std::flush;
}

} // namespace

Table::Table(double copy_bandwidth) : copy_bandwidth_(copy_bandwidth) {
  std::cout << "Copy bandwidth: " << fixed(copy_bandwidth / 1e9, 1) << " GB/s\n"
            << "Ratio: the peer's time over Weft's. Of copy: Weft's bandwidth over the copy's.\n\n";
  print({"Workload", "Weft ms", "Peer", "Peer ms", "Ratio", "Target", "Of copy", ""});
}

void Table::add(const Peer& peer, double weft_seconds, double peer_seconds, double bytes) {
  const double ratio = ratios_.emplace_back(peer_seconds / weft_seconds);
  print({.workload = peer.workload,
         .weft_ms = fixed(weft_seconds * 1e3, 3),
         .peer = peer.name,
         .peer_ms = fixed(peer_seconds * 1e3, 3),
         .ratio = fixed(ratio, 2),
         .target = peer.target > 0 ? fixed(peer.target, 2) : "-",
         .share = fixed(100 * bytes / weft_seconds / copy_bandwidth_, 0) + '%',
         .notes = std::string(peer.fast_math ? "  fast_math" : "") +
                  (ratio < peer.target ? "  below target" : "")});
}

void Table::add_failure(std::string_view workload, std::string_view reason) {
  std::cout << std::left << std::setw(workload_width) << workload << "FAILED: " << reason << '\n'
            << std::flush;
}

void Table::finish() const {
  if (ratios_.size() < 2) return;
  double logs = 0;
  for (const double ratio : ratios_) logs += std::log(ratio);
  std::cout << "\nGeometric mean of the ratios: "
            << fixed(std::exp(logs / static_cast<double>(ratios_.size())), 2) << '\n';
}

} // namespace bench
