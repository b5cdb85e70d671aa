layout(binding = 2, std140) uniform Block {
    layout(offset = 4096) mat3 padded;
    layout(row_major) mat2x4 rows[2];
    float spread[5];
    vec3 packed;
    float after;
} block;
layout(binding = 4, std430) buffer Scratch { layout(row_major) mat3x2 stored[]; };

void main() {
    mat4 m = mat4(real4(0), real4(4), real4(8), real4(12));
    mat2x3 tall = mat2x3(real4(16).xyz, real4(20).xyz);
    mat4x2 wide = mat4x2(real4(24), real4(28));
    vec4 v = real4(32);
    uint i = word(0) % 2, j = word(1) % 3;

    NEAR(m * v, 1e-5); NEAR(v * m, 1e-5); NEAR(tall * v.xy, 1e-5); NEAR(v.xyz * tall, 1e-5);
    mat4x3 product = tall * wide;
    for (int column = 0; column < 4; column++) NEAR(product[column], 1e-5);
    NEAR((tall * v.x)[i], 1e-6); NEAR(transpose(tall)[j], 1e-30); NEAR(outerProduct(v.xyz, v.zw)[i], 1e-6);
    NEAR(determinant(mat2(m)), 1e-5); NEAR(determinant(mat3(m)), 1e-4); NEAR(determinant(m), 1e-3);
    mat4 regular = m + mat4(20);
    NEAR(inverse(mat2(regular))[i] * 20, 1e-5); NEAR(inverse(mat3(regular))[j] * 20, 1e-5);
    NEAR(inverse(regular)[i + j] * 20, 1e-5); NEAR(vec3(inverse(dmat3(regular))[j]) * 20, 1e-6);
    NEAR(vec2(f16mat2(m) * f16vec2(v.xy)), 3e-2);

    NEAR(block.padded * v.xyz, 1e-5); SAME(block.padded[j][i]);
    NEAR(block.rows[i] * v.xy, 1e-5); SAME(block.rows[i][1 - i]); SAME(block.rows[1][i][j]);
    SAME(block.spread[i + j]); SAME(vec4(block.packed, block.after));
    stored[lane()] = transpose(tall);
    stored[lane()][j] = v.xy;
    stored[lane()][1][i] = 5.0;
    SAME(vec4(stored[lane()][0], stored[lane()][1])); SAME(stored[lane()][2].xyxy);
    m[j][i] = 7.0;
    v[j] = 9.0;
    SAME(m[1]); SAME(v); SAME((v + v)[i + j]);
}
