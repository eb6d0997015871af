#include "tests/support/transport_checks.hpp"

#include <random>
#include <thread>

#include "lattice/stencil/face_kernels.hpp"
#include "tests/support/lattice_fixture.hpp"

namespace invert::test {
namespace {

class DelayInjector {
 public:
  void operator()() {
    if (engine_() % 64 == 0) std::this_thread::sleep_for(std::chrono::microseconds(engine_() % 200));
  }

 private:
  std::mt19937 engine_{static_cast<unsigned>(get_world().get_rank())};
};

std::uint64_t encode_word(std::uint64_t round, std::uint64_t rank, std::uint64_t face, std::uint64_t word) {
  return round << 40 | rank << 32 | face << 24 | word;
}

}  // namespace

Decomposition decompose_with_all_faces() {
  const int ranks = get_world().size();
  return decompose({.local = Coord{2, 2, 2, 2},
                    .grid = ranks == 4 ? Coord{2, 1, 1, 2} : Coord{1, ranks, 1, 1},
                    .extra_partition = 15},
                   ranks);
}

void exchange_and_check(Context& context, Transport& transport, int word_count, int batch_count, int batch_rounds) {
  FaceBytes bytes{};
  bytes.fill(word_count * sizeof(std::uint64_t));
  const auto channel = transport.make_channel(bytes);
  const std::size_t batch_bytes = bytes[0] * kFaces * batch_rounds;
  const Buffer sent = context.allocate(batch_bytes, MemorySpace::kPinned);
  const Buffer received = context.allocate(batch_bytes, MemorySpace::kPinned);
  const auto make_views = [&](const FaceBuffers& buffers) {
    HaloViews views;
    for (int face = 0; face < kFaces; ++face) views[face] = {buffers[face], bytes[face]};
    return views;
  };
  const auto copy_words = [&](const Buffer& buffer, int round, const HaloViews& send_buffers, const HaloViews& halos) {
    std::uint64_t* const data = get_data_as<std::uint64_t>(buffer) + std::ptrdiff_t{round} * kFaces * word_count;
    context.run(CopyFaceWords{data, 0, word_count, 1, send_buffers, halos}, kFaces * word_count);
  };

  DelayInjector inject_delay;
  int mismatch_count = 0;
  for (int batch = 0; batch < batch_count; ++batch) {
    const auto for_each_word = [&](const Buffer& buffer, auto visit) {
      for (int i = 0; i < batch_rounds * kFaces * word_count; ++i) {
        visit(get_data_as<std::uint64_t>(buffer)[i], batch * batch_rounds + i / (kFaces * word_count),
              i / word_count % kFaces, i % word_count);
      }
    };
    for_each_word(sent, [&](std::uint64_t& value, int round, int face, int word) {
      value = encode_word(round, context.get_ranks().get_rank(), face, word);
    });
    for (int round = 0; round < batch_rounds; ++round) {
      inject_delay();
      copy_words(sent, round, make_views(channel->get_send_buffer()), {});
      channel->start();
      if (const HaloSignals signals = channel->get_device_part()) context.run_control_task({.signals = signals});
      channel->wait();
      inject_delay();
      copy_words(received, round, {}, make_views(channel->get_receive_buffer()));
    }
    context.synchronize();
    for_each_word(received, [&](std::uint64_t value, int round, int face, int word) {
      mismatch_count +=
          value == encode_word(round, context.get_grid().get_neighbour(face), get_opposite_face(face), word) ? 0 : 1;
    });
  }
  EXPECT_EQ(mismatch_count, 0) << word_count << " words";
}

std::vector<double> sum_and_check(const Context& context, Transport& transport, int round_count) {
  const auto allreduce = transport.make_allreduce();
  const auto get_term = [](int round, int rank, int i) {
    return std::pow(10.0, (rank + i) % 7) * std::sin(round + 0.7 * rank + 0.01 * i);
  };
  DelayInjector inject_delay;
  std::array<double, kMaxAllreduceCount> values{};
  for (int round = 0; round < round_count; ++round) {
    const int count = round % 3 == 0 ? kMaxAllreduceCount : 1 + round % 13;
    values = {};
    for (int i = 0; i < count; ++i) values[i] = get_term(round, context.get_ranks().get_rank(), i);
    inject_delay();
    context.copy_sync(allreduce->get_values(), values.data(), count * sizeof(double));
    allreduce->start(count);
    context.run_control_task(ControlTask{.peer_allreduce = allreduce->get_device_part(count)});
    allreduce->wait();
    context.copy_sync(values.data(), allreduce->get_values(), count * sizeof(double));

    for (int i = 0; i < count; ++i) {
      double expected = 0;
      for (int rank = 0; rank < context.get_ranks().size(); ++rank) expected += get_term(round, rank, i);
      EXPECT_NEAR(values[i], expected, 1e-8);
    }
    if (round % 10 == 0) {
      EXPECT_TRUE(context.get_ranks().gather(values).front() == values);
    }
  }
  return {values.begin(), values.end()};
}

}  // namespace invert::test
