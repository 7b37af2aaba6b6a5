#include "ranks/exchange/team.hpp"

#include <limits>

namespace weft::ranks {
namespace {

constexpr std::int64_t never = std::numeric_limits<std::int64_t>::max();

/// Every agreement has this size, so that any two match.
struct Report {
  std::int64_t failed_step;
  Team::Words words;
};

} // namespace

Team::Team(detail::Transport& transport, const Backend& backend, const Thresholds& thresholds,
           detail::Traffic& traffic, Story* story)
    : transport_(transport), rank_(transport.rank()), size_(transport.size()), backend_(backend),
      thresholds_(thresholds), traffic_(traffic), story_(story), is_idle_(story != nullptr),
      failed_step_(never) {}

void Team::note_failure() {
  is_idle_ = true;
  if (failed_step_ != never) return;
  failed_step_ = step_;
  failure_ = Failure::current();
}

void Team::count(std::size_t bytes, std::int64_t messages) {
  if (size_ == 1) return;
  traffic_.bytes += static_cast<std::int64_t>(bytes) * messages;
  traffic_.messages += messages;
}

void Team::together(const std::function<void()>& work) {
  try {
    work();
  } catch (...) {
    if (has_thrown_) throw;
    next_step();
    note_failure();
  }
  agree();
}

std::vector<Team::Words> Team::agree(Words own) {
  std::vector<Words> all(size_, own);
  if (story_ != nullptr) return all;
  const Report report{failed_step_, own};
  std::vector<Report> reports(size_);
  transport_.all_gather(&report, reports.data(), sizeof report);
  count(sizeof report);
  const auto first = std::ranges::min_element(reports, {}, &Report::failed_step);
  if (first->failed_step != never) {
    const auto root = static_cast<int>(first - reports.begin());
    transport_.broadcast(&failure_.kind, sizeof failure_.kind, root);
    failure_.message = broadcast(std::move(failure_.message), root);
    has_thrown_ = true;
    failure_.raise();
  }
  std::ranges::transform(reports, all.begin(), &Report::words);
  return all;
}

std::vector<std::int64_t> Team::agree_on(std::int64_t own) {
  std::vector<std::int64_t> all;
  for (const Words& words : agree({own})) all.push_back(words.front());
  return all;
}

std::vector<std::int64_t> Team::all_gather(const std::vector<std::int64_t>& own) {
  std::vector<std::int64_t> all(own.size() * size_);
  if (story_ != nullptr) return all;
  transport_.all_gather(own.data(), all.data(), own.size() * sizeof(std::int64_t));
  count(own.size() * sizeof(std::int64_t));
  return all;
}

std::vector<std::int64_t> Team::all_to_all(const std::vector<std::int64_t>& sent) {
  std::vector<std::int64_t> received = sent;
  if (story_ != nullptr) return received;
  transport_.all_to_all(sent.data(), received.data(), sizeof(std::int64_t));
  count((size_ - 1) * sizeof(std::int64_t));
  return received;
}

std::string Team::broadcast(std::string text, int root) {
  std::size_t length = text.size();
  transport_.broadcast(&length, sizeof length, root);
  text.resize(length);
  transport_.broadcast(text.data(), length, root);
  if (rank_ == root) count(sizeof length + length);
  return text;
}

void Team::start(std::vector<Message>& sends, std::vector<Message>& receives) {
  if (story_ != nullptr) return;
  if (is_idle_) {
    for (Message& message : sends) message.data = nullptr;
    for (Message& message : receives) message.data = nullptr;
  }
  for (const Message& message : sends) count(is_idle_ ? 0 : message.bytes);
  transport_.start(sends, receives);
}

void Team::finish() {
  if (story_ == nullptr && !transport_.finish()) is_idle_ = true;
}

} // namespace weft::ranks
