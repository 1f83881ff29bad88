#pragma once

#include <assay/fill.h>

#include <initializer_list>
#include <iterator>
#include <utility>

namespace assay {

template <typename Container>
auto& any_item(Container& items, Random& random) {
  return items[random.integer(0, std::ssize(items) - 1)];
}

template <typename Item>
Item any_item(std::initializer_list<Item> items, Random& random) {
  return items.begin()[random.integer(0, std::ssize(items) - 1)];
}

// std::shuffle differs between platforms.
template <typename Container>
void shuffle_items(Container& items, Random& random) {
  for (int64_t last = std::ssize(items) - 1; last > 0; --last) {
    std::swap(items[last], items[random.integer(0, last)]);
  }
}

}  // namespace assay
