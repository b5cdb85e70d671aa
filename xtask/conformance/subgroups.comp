#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_clustered : require
#extension GL_KHR_shader_subgroup_quad : require
#extension GL_KHR_shader_subgroup_rotate : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_shuffle_relative : require
#extension GL_KHR_shader_subgroup_vote : require
#extension GL_EXT_shader_subgroup_extended_types_int8 : require
#extension GL_EXT_shader_subgroup_extended_types_int16 : require
#extension GL_EXT_shader_subgroup_extended_types_int64 : require
#extension GL_EXT_shader_subgroup_extended_types_float16 : require
#extension GL_ARB_shader_ballot : require
#extension GL_ARB_shader_group_vote : require
spirv_instruction(extensions = ["SPV_KHR_quad_control"], capabilities = [5087], id = 5110) bool quad_all(bool x);
spirv_instruction(extensions = ["SPV_KHR_quad_control"], capabilities = [5087], id = 5111) bool quad_any(bool x);

#define COMBINE(Op, x) \
    SAME(subgroup##Op(x)); SAME(subgroupInclusive##Op(x)); SAME(subgroupExclusive##Op(x)); SAME(subgroupClustered##Op(x, 4));

// Floats are small whole numbers or powers of two, so that the order of combining them does not matter.
void combine() {
    uint x = word(0);
    float whole = float(x % 16 + 1), power = x % 2 == 0 ? 0.5 : 2.0;
    bool rare = x % 7 == 0;
    COMBINE(Add, x) COMBINE(Mul, x | 1) COMBINE(Min, x) COMBINE(Max, x) COMBINE(Min, int(x)) COMBINE(Max, int(x))
    COMBINE(And, x | word(1)) COMBINE(Or, x & word(1)) COMBINE(Xor, x)
    COMBINE(Add, whole) COMBINE(Mul, power) COMBINE(Min, whole) COMBINE(Max, whole)
    COMBINE(And, !rare) COMBINE(Or, rare) COMBINE(Xor, rare)
    SAME(subgroupAdd(pack64(word4(0).xy))); SAME(subgroupMax(int16_t(x))); SAME(subgroupInclusiveAdd(uint8_t(x)));
    SAME(subgroupAdd(float16_t(whole))); SAME(subgroupMin(double(whole))); SAME(subgroupClusteredAdd(x, 1));
    SAME(subgroupElect()); SAME(subgroupAll(!rare)); SAME(subgroupAny(rare)); SAME(subgroupBroadcastFirst(x));
    SAME(subgroupAllEqual(uvec2(1, rare))); SAME(subgroupAllEqual(float(rare))); SAME(subgroupAllEqual(rare));

    uvec4 mask = subgroupBallot(x % 3 == 0 || subgroupElect());
    SAME(mask); SAME(subgroupInverseBallot(mask)); SAME(subgroupBallotBitExtract(mask, word(1) % gl_SubgroupSize));
    SAME(subgroupBallotBitCount(mask)); SAME(subgroupBallotInclusiveBitCount(mask));
    SAME(subgroupBallotExclusiveBitCount(mask)); SAME(subgroupBallotFindLSB(mask)); SAME(subgroupBallotFindMSB(mask));
}

void main() {
    uint x = word(0), own = gl_SubgroupInvocationID, size = gl_SubgroupSize;
    SAME(uvec4(own, size, gl_SubgroupID, gl_NumSubgroups));
    SAME(gl_SubgroupEqMask); SAME(gl_SubgroupGeMask); SAME(gl_SubgroupGtMask); SAME(gl_SubgroupLeMask); SAME(gl_SubgroupLtMask);
    SAME(subgroupBroadcast(word4(0), 3)); SAME(subgroupShuffle(x, word(1) % size)); SAME(subgroupShuffleXor(x, 5));
    SAME(subgroupShuffle(pack64(word4(0).xy), own ^ 3)); SAME(subgroupShuffle(x % 2 == 0, own ^ 1));
    SAME(subgroupShuffleXor(uint8_t(x), 1));
    uint up = subgroupShuffleUp(x, 2), down = subgroupShuffleDown(x, 3);
    SAME(own >= 2 ? up : 0); SAME(own + 3 < size ? down : 0);
    SAME(subgroupRotate(x, 3)); SAME(subgroupClusteredRotate(x, 3, 4));
    SAME(subgroupQuadBroadcast(x, 2)); SAME(subgroupQuadSwapHorizontal(x)); SAME(subgroupQuadSwapVertical(x));
    SAME(subgroupQuadSwapDiagonal(x)); SAME(quad_all(x % 5 != 0)); SAME(quad_any(x % 5 == 0));
    SAME(ballotARB(x % 2 == 0)); SAME(readFirstInvocationARB(x)); SAME(readInvocationARB(x, 2));
    SAME(allInvocationsARB(x != 0)); SAME(anyInvocationARB(x == 0)); SAME(allInvocationsEqualARB(x == 0));
    subgroupBarrier();

    // First all lanes take part, then fewer and fewer.
    for (uint turn = 0; turn <= word(2) % 3; turn++) combine();

    uint count = 0;
    for (uint turn = 0; turn < 4; turn++) {
        if (word(turn) % 4 == 0) continue;
        if (word(turn) % 4 == 1) {
            count += subgroupAdd(1);
            break;
        }
        count += 64 * subgroupAdd(1);
    }
    SAME(count); SAME(subgroupAdd(1));
}
