#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <random>

#include "framework/protocol/channel.h"

namespace assay::protocol {
namespace {

// A pipe that hands over a random number of bytes at a time.
struct Loop : Streams {
  std::string bytes;
  size_t position = 0;
  std::mt19937 random{1};

  size_t read_some(std::span<std::byte> room) override {
    if (position == bytes.size()) throw Closed();
    const size_t size = 1 + random() % std::min(room.size(), bytes.size() - position);
    std::memcpy(room.data(), &bytes[position], size);
    position += size;
    return size;
  }
  size_t write_some(std::span<const std::byte> written) override {
    const size_t size = 1 + random() % written.size();
    bytes.append(reinterpret_cast<const char*>(written.data()), size);
    return size;
  }
};

RunChecked sample_job() {
  const TensorSpec tensor{"input x", ASSAY_QASYMM8, 32,   18, {0xA0, 0x60, 0, 31},
                          {3, 0, 5}, {0.5F},        {-3}, 1,  true};
  return {{7, {tensor, tensor}, {tensor}, {{"mode", {1}, {1.5}, "edge"}}, 3, {8, 16}},
          2,
          {{true, {{1, Placement::misaligned, false, 0}, {}}}}};
}

Plugin sample_plugin() {
  const TargetTraits target{"opencl", "OpenCL", true, true, "a-driver"};
  return {"mine", {{"k", "add", target, 3, 16, 1, 64, 2, true, {{"tile", {4, 8}}}}}};
}

std::string damaged(std::string bytes, std::mt19937& random) {
  for (unsigned edits = 1 + random() % 3; edits > 0 && !bytes.empty(); --edits) {
    const size_t at = random() % bytes.size();
    switch (random() % 4) {
      case 0:
        bytes.resize(at);
        break;
      case 1:
        bytes.insert(at, 1, static_cast<char>(random()));
        break;
      default:
        bytes[at] = static_cast<char>(random());
    }
  }
  return bytes;
}

// Whatever the bytes, they are refused, or they are the one encoding of what was read.
template <typename Message>
void expect_sound_parser(const Message& message) {
  const std::string whole = encode(message);
  EXPECT_EQ(encode(decode<Message>(whole)), whole);
  for (size_t size = 0; size < whole.size(); ++size) {
    EXPECT_THROW(decode<Message>(whole.substr(0, size)), Garbage);
  }
  std::mt19937 random(1);
  int accepted = 0;
  for (int round = 0; round < 3000; ++round) {
    const std::string bytes = damaged(whole, random);
    try {
      ASSERT_EQ(encode(decode<Message>(bytes)), bytes);
      ++accepted;
    } catch (const Garbage&) {
      continue;
    }
  }
  EXPECT_GT(accepted, 0);
  EXPECT_LT(accepted, 3000);
}

TEST(Protocol, DamagedMessagesAreRefusedOrReadExactly) {
  expect_sound_parser(sample_job());
  expect_sound_parser(sample_plugin());
  expect_sound_parser(Hello{version, "aarch64", "a core", "Linux", 1 << 20, true});
  expect_sound_parser(Completion{Ending::failed, "changed input a", true});
  expect_sound_parser(Devices{{{"a GPU", "gpu", "1.0", 4096}}});
  expect_sound_parser(Samples{{{1.5, 2.5, 3, 4}}});
  expect_sound_parser(LoadPlugin{{"a.so", true, "ELF"}, {{"b.so", true, "ELF"}}, {"A=1"}});
}

TEST(Protocol, FieldsKeepTheirValues) {
  const RunChecked job = decode<RunChecked>(encode(sample_job()));
  EXPECT_EQ(job.call.inputs[1].shape, (std::vector<int64_t>{3, 0, 5}));
  EXPECT_EQ(job.call.outputs[0].zero_points[0], -3);
  EXPECT_EQ(job.call.inputs[0].block_bytes, 18U);
  EXPECT_EQ(job.call.inputs[0].canary.finite, 0x60U);
  EXPECT_EQ(job.call.params[0].word, "edge");
  EXPECT_EQ(job.sessions[0].runs[0].placement, Placement::misaligned);
  EXPECT_EQ(job.sessions[0].runs[1].in_place_input, -1);
}

TEST(Protocol, TensorsOfAnySizeSurviveAnyChunking) {
  for (const size_t size : {0, 1, 65519, 65520, 65521, 65536, 300000}) {
    Loop loop;
    loop.bytes = "Welcome\n";
    Channel channel(loop, 1 << 20);
    std::vector<std::byte> sent(size);
    for (std::byte& each : sent) each = static_cast<std::byte>(loop.random());
    channel.send(Completion{});
    channel.send_frame(Kind::data, sent);
    channel.send(sample_plugin());
    channel.flush();

    EXPECT_EQ(channel.skip_preamble(), "Welcome\n");
    channel.read<Completion>(channel.next_frame());
    std::vector<std::byte> received(size);
    channel.read_data(channel.next_frame(), received);
    EXPECT_TRUE(received == sent);
    EXPECT_EQ(channel.read<Plugin>(channel.next_frame()).name, "mine");
    EXPECT_THROW(channel.next_frame(), Closed);
  }
}

TEST(Protocol, ADamagedStreamEndsInGarbageOrClosed) {
  Loop whole;
  Channel writer(whole, 0);
  for (int i = 0; i < 3; ++i) writer.send(sample_plugin());
  writer.flush();
  std::mt19937 random(2);
  int refused = 0;
  for (int round = 0; round < 1000; ++round) {
    Loop loop;
    loop.bytes = damaged(whole.bytes, random);
    Channel channel(loop, 1 << 20);
    try {
      for (int read = 0; read < 4; ++read) channel.read<Plugin>(channel.next_frame());
      FAIL() << "a fourth message came from nowhere";
    } catch (const Garbage&) {
      ++refused;
    } catch (const Closed&) {
      continue;
    }
  }
  EXPECT_GT(refused, 100);
}

}  // namespace
}  // namespace assay::protocol
