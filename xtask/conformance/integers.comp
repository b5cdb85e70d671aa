spirv_instruction(id = 138) int remainder(int a, int b);

#define ARITHMETIC(T, BITS, a, b) { \
    T x = T(a), y = T(b), divisor = y == T(0) || y == T(-1) ? T(3) : y; \
    SAME(T(x + y)); SAME(T(x - y)); SAME(T(x * y)); SAME(T(-x)); SAME(T(x / divisor)); SAME(T(x % divisor)); \
    SAME(T(x / T(7))); SAME(T(x & y)); SAME(T(x | y)); SAME(T(x ^ y)); SAME(T(~x)); \
    SAME(T(x << word(2) % BITS)); SAME(T(x >> word(2) % BITS)); SAME(T(x >> uint8_t(word(3) % BITS))); \
    SAME(x == y); SAME(x != y); SAME(x < y); SAME(x <= y); SAME(x > y); SAME(x >= y); \
    SAME(min(x, y)); SAME(max(x, y)); SAME(clamp(x, min(y, T(9)), max(y, T(9)))); \
    SAME(uint8_t(x)); SAME(int16_t(x)); SAME(uint(x)); SAME(int64_t(x)); \
}

void main() {
    uint64_t wide = pack64(word4(4).xy), other = pack64(word4(8).xy) >> word(12) % 64;
    ARITHMETIC(uint8_t, 8, word(0), word(1))
    ARITHMETIC(int8_t, 8, word(0), word(1))
    ARITHMETIC(uint16_t, 16, word(0), word(1))
    ARITHMETIC(int16_t, 16, word(0), word(1))
    ARITHMETIC(uint, 32, word(0), word(1))
    ARITHMETIC(int, 32, word(0), word(1))
    ARITHMETIC(uint64_t, 64, wide, other)
    ARITHMETIC(int64_t, 64, wide, other)

    uint a = word(0), b = word(1), high, low;
    SAME(remainder(int(a), int(b % 1000) - 1001));
    SAME(abs(int(a))); SAME(sign(int(a))); SAME(abs(int16_t(a))); SAME(sign(int64_t(wide)));
    SAME(uaddCarry(a, b, high)); SAME(high);
    SAME(usubBorrow(a, b, high)); SAME(high);
    umulExtended(a, b, high, low); SAME(high); SAME(low);
    ivec2 highs, lows;
    imulExtended(ivec2(a, b), ivec2(b, word(2)), highs, lows); SAME(uvec4(highs, lows));

    int offset = int(word(2) % 32), count = int(word(3) % (33 - offset));
    SAME(bitfieldExtract(a, offset, count)); SAME(bitfieldExtract(int(a), offset, count));
    SAME(bitfieldExtract(word4(0), 0, 32)); SAME(bitfieldExtract(int(a), 3, 9));
    SAME(bitfieldInsert(a, b, offset, count)); SAME(bitfieldInsert(word4(0), word4(4), 0, 32));
    SAME(bitfieldReverse(a)); SAME(bitCount(a)); SAME(findLSB(a)); SAME(findMSB(a)); SAME(findMSB(int(a)));

    bvec4 small = lessThan(word4(0), word4(5));
    SAME(any(small)); SAME(all(small)); SAME(small.x == small.y); SAME(small.x != small.z);
    SAME(small.x && small.y); SAME(small.z || small.w); SAME(uvec4(not(small))); SAME(mix(word4(0), word4(5), small));
    SAME(uvec4(unpack8(a))); SAME(pack32(u16vec2(a, b))); SAME(pack16(u8vec2(a, b))); SAME(uvec4(unpack16(wide)));
}
