#include "io/striped_writer.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace invert {
namespace {

using Word = std::uint64_t;
using Message = std::vector<Word>;  // a sequence of: offset, word count, words

void append_segment(Message& message, const FileSegment& segment) {
  const std::size_t word_count = segment.bytes.size() / sizeof(Word);
  message.insert(message.end(), {segment.offset, word_count});
  message.resize(message.size() + word_count);
  std::memcpy(&message[message.size() - word_count], segment.bytes.data(), segment.bytes.size());
}

// Sends messages[r] to rank r, and returns the concatenation of those received.
Message exchange_messages(std::vector<Message> messages, const Communicator& ranks) {
  std::vector<int> send_counts(ranks.size());
  std::vector<int> receive_counts(ranks.size());
  std::ranges::transform(messages, send_counts.begin(), [](const Message& m) { return static_cast<int>(m.size()); });
  MPI_Alltoall(send_counts.data(), 1, MPI_INT, receive_counts.data(), 1, MPI_INT, ranks.get_handle());
  Message received(std::reduce(receive_counts.begin(), receive_counts.end(), std::size_t{0}));
  std::vector<MPI_Request> requests;
  for (Word* next = received.data(); const int rank : ranks.list_ranks()) {
    if (receive_counts[rank] > 0)
      MPI_Irecv(next, receive_counts[rank], MPI_UINT64_T, rank, 0, ranks.get_handle(), &requests.emplace_back());
    if (send_counts[rank] > 0)
      MPI_Isend(messages[rank].data(), send_counts[rank], MPI_UINT64_T, rank, 0, ranks.get_handle(),
                &requests.emplace_back());
    next += receive_counts[rank];
  }
  MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
  return received;
}

// Adjacent segments become one write.
void write_coalesced(const RawFile& file, std::vector<FileSegment> segments) {
  std::ranges::sort(segments, {}, &FileSegment::offset);
  std::vector<std::byte> buffer;
  for (auto segment = segments.begin(); segment != segments.end(); ++segment) {
    const std::uint64_t end = segment->offset + segment->bytes.size();
    const bool continues = segment + 1 != segments.end() && segment[1].offset == end && end % kStripeBytes != 0;
    if (continues || !buffer.empty()) buffer.insert(buffer.end(), segment->bytes.begin(), segment->bytes.end());
    if (continues) continue;
    const std::span<const std::byte> bytes = buffer.empty() ? segment->bytes : buffer;
    file.write(end - bytes.size(), bytes);
    buffer.clear();
  }
}

}  // namespace

void write_striped(const RawFile& file, std::span<const FileSegment> segments, const Communicator& ranks) {
  std::vector<FileSegment> owned;
  std::vector<Message> messages(ranks.size());
  for (FileSegment remainder : segments) {
    while (!remainder.bytes.empty()) {
      const std::size_t size = std::min(remainder.bytes.size(), kStripeBytes - remainder.offset % kStripeBytes);
      const FileSegment part{remainder.offset, remainder.bytes.first(size)};
      if (const auto owner = static_cast<int>(remainder.offset / kStripeBytes % ranks.size());
          owner == ranks.get_rank()) {
        owned.push_back(part);
      } else {
        append_segment(messages[owner], part);
      }
      remainder = {remainder.offset + size, remainder.bytes.subspan(size)};
    }
  }
  const Message received = exchange_messages(std::move(messages), ranks);
  for (std::size_t i = 0; i < received.size(); i += 2 + received[i + 1])
    owned.push_back({received[i], std::as_bytes(std::span(received).subspan(i + 2, received[i + 1]))});
  ranks.run_and_propagate_errors([&] { write_coalesced(file, std::move(owned)); });
}

}  // namespace invert
