"""SplitMix64 on Python integers, so that a reference game draws what the compiled one does."""

MASK = 2**64 - 1


class Stream:
    def __init__(self, seed):
        self.counter = seed

    def next_word(self):
        self.counter = (self.counter + 0x9E3779B97F4A7C15) & MASK
        word = self.counter
        word = ((word ^ (word >> 30)) * 0xBF58476D1CE4E5B9) & MASK
        word = ((word ^ (word >> 27)) * 0x94D049BB133111EB) & MASK
        return word ^ (word >> 31)

    def below(self, limit):
        return (self.next_word() >> 32) * limit >> 32

    def uniform(self):
        return (self.next_word() >> 11) / 2**53
