// How work-groups that share a line pass their totals to each other. See mailbox.h.

// What this launch does. One that does both waits for its letters to arrive.
typedef struct {
  uint stamp;
  int posts, collects;
} Stage;

// A letter is two words, each with its stamp in 64 bits, which a GPU moves as a whole.
typedef struct {
  global uint4* letters;
  Stage stage;
} Mailbox;

#define MAILBOX global uint4 *letters, Stage stage
#define THE_MAILBOX ((Mailbox){letters, stage})

INLINE void post(Mailbox mailbox, long slot, uint2 words) {
#if NVIDIA
  const ulong stamp = (ulong)mailbox.stage.stamp << 32;
  __asm__ volatile(
      "st.volatile.global.v2.u64 [%0], {%1, %2};" ::"l"((ulong)(mailbox.letters + slot)),
      "l"(stamp | words.x), "l"(stamp | words.y));
#else
  mailbox.letters[slot] = (uint4)(words.x, mailbox.stage.stamp, words.y, mailbox.stage.stamp);
#endif
}

// What the slot holds now. Several of these can be in flight together.
INLINE uint4 peek(Mailbox mailbox, long slot) {
#if NVIDIA
  ulong first, second;
  __asm__ volatile("ld.volatile.global.v2.u64 {%0, %1}, [%2];"
                   : "=l"(first), "=l"(second)
                   : "l"((ulong)(mailbox.letters + slot)));
  return (uint4)((uint)first, (uint)(first >> 32), (uint)second, (uint)(second >> 32));
#else
  return mailbox.letters[slot];
#endif
}

// The words of a letter that was peeked at, once it is this run's.
INLINE uint2 await(Mailbox mailbox, long slot, uint4 letter) {
#if NVIDIA
  // After seconds, a fault is better than a device that hangs.
  const int most_tries = 1 << 24;
  const uint stamp = mailbox.stage.stamp;
#pragma unroll 1
  for (int tries = 0; letter.y != stamp || letter.w != stamp; ++tries) {
    if (tries == most_tries) __asm__ volatile("trap;");
    letter = peek(mailbox, slot);
  }
#endif
  return (uint2)(letter.x, letter.z);
}

INLINE uint2 collect(Mailbox mailbox, long slot) {
  return await(mailbox, slot, peek(mailbox, slot));
}
