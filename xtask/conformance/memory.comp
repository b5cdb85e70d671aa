#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_buffer_reference_uvec2 : require
#extension GL_EXT_nonuniform_qualifier : require

struct Mixed { uint8_t byte; int16_t half_word; u8vec3 bytes; uint whole; uint64_t wide; };
struct Large { uint head; uint body[300]; uvec2 tail[3]; };
layout(binding = 0, scalar) readonly buffer MixedView { Mixed mixed[]; };
layout(binding = 0) readonly buffer LargeView { uint skipped[4]; Large large[]; };
layout(binding = 3) readonly buffer Many { uint head[6]; uint rest[]; } many[3];
layout(binding = 4, scalar) restrict buffer Scratch { Mixed written[]; };
layout(buffer_reference) buffer Words;
layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint first; uint rest[]; };
layout(buffer_reference, buffer_reference_align = 16) buffer Link { uvec4 four; Words next; };
layout(push_constant) uniform Push { Words inputs; uint64_t scratch; vec4 vector; float list[4]; } push;

layout(constant_id = 0) const uint SET_TO_7 = 1;
layout(constant_id = 1) const bool SET_TO_TRUE = false;
layout(constant_id = 2) const bool LEFT_TRUE = true;
layout(constant_id = 3) const float LEFT_HALF = 0.5;
const uint COUNT = SET_TO_7 * 3 % 16 + (SET_TO_TRUE && LEFT_TRUE ? 2 : 100);
const uvec2 PAIR = uvec2(SET_TO_7, COUNT).yx << 1;

const uint PRIMES[8] = uint[](2, 3, 5, 7, 11, 13, 17, 19);
const bvec2 FLAGS[3] = bvec2[](bvec2(true, false), bvec2(false), bvec2(true));
vec2 corners[2] = vec2[](vec2(1, 2), vec2(3, 4));
uint counters[3] = uint[](1, 2, 3);
shared uvec3 exchanged[64];
shared bool votes[64];
shared uint8_t small[64];

Large changed(Large value, uint at) {
    value.body[at] ^= 5;
    return value;
}

void main() {
    Mixed one = mixed[word(0) % 100];
    SAME(one.byte); SAME(one.half_word); SAME(uvec4(one.bytes, one.whole)); SAME(one.wide);
    written[lane()] = one;
    written[lane()].bytes[word(1) % 3] = uint8_t(9);
    SAME(uvec4(written[lane()].bytes, written[lane()].half_word));
    SAME(mixed.length()); SAME(large.length()); SAME(many[1].rest.length());
    SAME(many[2].rest[lane()]); SAME(many[gl_WorkGroupID.x].head[word(0) % 6]);
    SAME(many[nonuniformEXT(word(0) % 3)].rest[lane()]);

    Large copy = large[word(0) % 2];
    if (word(1) % 2 == 0) copy = changed(copy, word(2) % 300);
    SAME(copy.head); SAME(copy.body[word(2) % 300]); SAME(copy.body[299]); SAME(copy.tail[word(3) % 3].y);

    SAME(push.vector); SAME(push.list[word(0) % 4]); SAME(push.inputs.rest[lane()]);
    Link link = Link(push.scratch + 8192 + 32 * lane());
    link.four = word4(0);
    link.next = Words(uint64_t(push.inputs) + 4 * lane());
    SAME(link.four); SAME(link.next.first); SAME(Words(uvec2(link.next)).rest[3]);
    SAME(Words(uint64_t(link.next) + 8).rest[int(word(0) % 3)]);

    uint sized[COUNT];
    for (uint i = 0; i < COUNT; i++) sized[i] = word(i);
    SAME(sized[word(9) % COUNT]); SAME(PAIR.xyxy); SAME(LEFT_HALF);
    SAME(PRIMES[word(0) % 8]); SAME(FLAGS[word(0) % 3][word(1) % 2]); SAME(corners[word(0) % 2].xyxy);
    counters[word(0) % 3] += 10;
    SAME(counters[word(1) % 3]);

    uint own = gl_LocalInvocationIndex;
    exchanged[own] = word4(0).xyz;
    votes[own] = word(0) < word(1);
    small[own] = uint8_t(word(2));
    memoryBarrierShared();
    barrier();
    SAME(uvec4(exchanged[63 - own], small[own ^ 1])); SAME(votes[(own + 7) % 64]);
    SAME(uvec4(gl_GlobalInvocationID, gl_NumWorkGroups.x)); SAME(uvec4(gl_LocalInvocationID, gl_WorkGroupSize[own % 3]));
    SAME(gl_GlobalInvocationID[own % 3]);
}
