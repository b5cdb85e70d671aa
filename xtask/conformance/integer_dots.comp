#extension GL_EXT_integer_dot_product : require

void main() {
    uint a = word(0), b = word(1), sum = word(2);
    SAME(dotPacked4x8EXT(a, b)); SAME(dotPacked4x8EXT(int(a), int(b))); SAME(dotPacked4x8EXT(int(a), b));
    SAME(dotPacked4x8AccSatEXT(a, b, sum)); SAME(dotPacked4x8AccSatEXT(int(a), int(b), int(sum)));
    SAME(dotPacked4x8AccSatEXT(int(a), b, int(sum)));
    SAME(dotEXT(unpack8(a), unpack8(b))); SAME(dotEXT(unpack8(int(a)), unpack8(b)));
    SAME(dotEXT(unpack16(int(a)), unpack16(int(b)))); SAME(dotEXT(word4(0).xyz, word4(4).xyz));
    SAME(dotAccSatEXT(ivec2(word4(0).xy) >> 18, ivec2(word4(4).xy) >> 18, int(sum)));
    SAME(dotEXT(u64vec2(word4(0).xy), u64vec2(word4(4).xy)));
}
