// What lavapipe lacks, against values worked out from the specifications.
spirv_instruction(extensions = ["SPV_VALVE_mixed_float_dot_product"], capabilities = [6912], id = 6916)
float dot_into_f32(f16vec2 a, f16vec2 b, float sum);
spirv_instruction(extensions = ["SPV_VALVE_mixed_float_dot_product"], capabilities = [6913], id = 6917)
float16_t dot_into_f16(f16vec2 a, f16vec2 b, float16_t sum);
spirv_instruction(extensions = ["SPV_KHR_fma"], capabilities = [6030], id = 4427) float fused(float a, float b, float c);

void main() {
    // It is 1, but no compiler can know.
    float one = float(word(0) == words[pick(0) + gl_WorkGroupID.y]);
    WANT(dot_into_f32(f16vec2(1.5, -2) * float16_t(one), f16vec2(4, 0.25), 10.0), 15.5);
    // The products are beyond f16's range.
    WANT(dot_into_f32(f16vec2(1024, 512) * float16_t(one), f16vec2(1024, 2), 1.0), 1049601.0);
    WANT(float(dot_into_f16(f16vec2(1.5, -2) * float16_t(one), f16vec2(4, 0.25), float16_t(10))), 15.5);
    // (1 + 2^-12)^2 - 1 keeps its 2^-24 only if it is rounded once.
    float near_one = one + 1.0 / 4096.0;
    WANT(fused(near_one, near_one, -1.0), 1.0 / 2048.0 + 1.0 / 16777216.0);
}
