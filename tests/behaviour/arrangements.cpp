// Views that add, move and take apart axes, nested joins, and the ends of diff.
#include "support/numpy_cases.hpp"

namespace ingot::test {
namespace {

using In = const Operands&;

TEST(ComposedLikeNumpy, Arrangements) {
  expect_as_in_numpy({
      {"moveaxis(cube, (0, -1), (1, 0))",
       [](In o) {
         return moveaxis(o.cube, {0, -1}, {1, 0});
       }},
      {"moveaxis(cube, (0, 1), (2, -1))",
       [](In o) {
         return moveaxis(o.cube, {0, 1}, {2, -1});
       }},
      {"expand_dims(matrix, (-1, 0, 2))",
       [](In o) {
         return expand_dims(o.matrix, {-1, 0, 2});
       }},
      {"expand_dims(single, (0, 2))",
       [](In o) {
         return expand_dims(o.single, {0, 2});
       }},
      {"atleast_1d(single)", [](In o) { return atleast_1d(o.single); }},
      {"atleast_2d(triple)", [](In o) { return atleast_2d(o.triple); }},
      {"atleast_2d(cube)", [](In o) { return atleast_2d(o.cube); }},
      {"atleast_3d(5)", [](In) { return atleast_3d(5); }},
      {"atleast_3d(triple)", [](In o) { return atleast_3d(o.triple); }},
      {"atleast_3d(matrix)", [](In o) { return atleast_3d(o.matrix); }},
      {"unstack(cube, axis=-2)[2]", [](In o) { return unstack(o.cube, -2)[2]; }},
      {"unstack(triple)[1]", [](In o) { return unstack(o.triple)[1]; }},
      {"unstack(nothing, axis=1)[3]", [](In o) { return unstack(o.nothing, 1)[3]; }},
      {"unstack(single)[0]", [](In o) { return unstack(o.single)[0]; }},
      {"broadcast_arrays(triple[:, None], vector, 2)[0]",
       [](In o) {
         return broadcast_arrays({o.triple(_, newaxis), o.vector, 2})[0];
       }},
      {"broadcast_arrays(matrix, 2)[1]",
       [](In o) {
         return broadcast_arrays({o.matrix, 2})[1];
       }},
      {"broadcast_arrays(triple, vector)[0]",
       [](In o) {
         return broadcast_arrays({o.triple, o.vector})[0];
       }},
      {"concatenate([matrix, single, nothing], None)",
       [](In o) {
         return concatenate({o.matrix, o.single, o.nothing}, _);
       }},
      {"block([[matrix, triple[:, None]], [vector, 7]])",
       [](In o) {
         return block({{o.matrix, o.triple(_, newaxis)}, {o.vector, 7}});
       }},
      {"block([[vector], [vector]])",
       [](In o) {
         return block({{o.vector}, {o.vector}});
       }},
      {"block([[[single]], [[single]]])",
       [](In o) {
         return block({{{o.single}}, {{o.single}}});
       }},
      {"block([[cube], [cube[:, :1]]])",
       [](In o) {
         return block({{o.cube}, {o.cube(_, slice(_, 1))}});
       }},
      {"block([1, triple])",
       [](In o) {
         return block({1, o.triple});
       }},
      {"block([[nothing], [matrix]])",
       [](In o) {
         return block(std::vector{std::vector{o.nothing}, std::vector{o.matrix}});
       }},
      {"block(matrix)", [](In o) { return block(o.matrix); }},
      {"block([matrix, vector])",
       [](In o) {
         return block({o.matrix, o.vector});
       }},
      {"diff(matrix, 1, 0, prepend=single)",
       [](In o) { return diff(o.matrix, 1, 0, {.prepend = o.single}); }},
      {"diff(vector, 2, prepend=0, append=triple)",
       [](In o) { return diff(o.vector, 2, -1, {.prepend = 0, .append = o.triple}); }},
      {"diff(nothing, 1, 0, append=matrix)",
       [](In o) { return diff(o.nothing, 1, 0, {.append = o.matrix}); }},
      {"diff(vector, 0, prepend=1)", [](In o) { return diff(o.vector, 0, -1, {.prepend = 1}); }},
      {"diff(matrix, append=triple)",
       [](In o) { return diff(o.matrix, 1, -1, {.append = o.triple}); }},
  });
}

TEST(ComposedArrangements, ViewsWriteThroughAndJoinsDoNot) {
  const Array a = zeros({2, 3}, int32);
  unstack(a, 1)[2].assign(1);
  atleast_3d(a)(0, 0, 0) = 2;
  expand_dims(a, {0, 3})(0, 0, 1, 0) = 3;
  moveaxis(a, {0, 1}, {1, 0})(0, 1) = 4;
  broadcast_arrays({a, 0})[0](1, 1) = 5;
  block(a).assign(9);
  expect_values(a, {2, 3, 1, 4, 5, 1});
}

TEST(ComposedArrangements, ReshapeCopiesAsItIsTold) {
  const Array a = counting({2, 3});
  reshape(a, {6}, {.copy = true})(0) = 7;
  reshape(a, {6}, {.copy = false})(1) = 8;
  expect_values(a, {0, 8, 2, 3, 4, 5});
  expect_error<ValueError>([&] { reshape(a.T(), {6}, {.copy = false}); },
                           "reshape: shape (3, 2) with strides (1, 3) has no view of shape (6,)");
}

TEST(ComposedArrangements, ShapesBroadcast) {
  EXPECT_EQ(broadcast_shapes({{5, 1, 1}, {0}, {3, 1}}), (Shape{5, 3, 0}));
  EXPECT_EQ(broadcast_shapes({}), Shape());
  expect_error<ShapeError>(
      [] {
        broadcast_shapes({{2}, {3}});
      },
      "broadcast_shapes: shapes (2,) and (3,) do not broadcast");
}

TEST(ComposedArrangements, BlocksFuse) {
  const Array a = counting({64, 64});
  expect_one_kernel({block({{a, -a}, {a.T(), a}}) * 2});
}

TEST(ComposedArrangements, RefuseBadArguments) {
  const Array a = counting({2, 3});
  expect_error<ValueError>(
      [&] {
        moveaxis(a, {0, 1}, {0});
      },
      "moveaxis: axes (0, 1) do not match destinations (0,)");
  expect_error<ValueError>(
      [&] {
        expand_dims(a, {0, -4});
      },
      "expand_dims: the new axes (0, -4) of shape (2, 3) repeat one");
  expect_error<ValueError>([&] { block({{a}, {}}); }, "block: a list is empty");
  expect_error<ValueError>(
      [&] {
        block({{a}, a});
      },
      "block: the arrays are not all equally deep in the lists");
  expect_error<ShapeError>([&] { diff(a, 1, 0, {.prepend = ones(3)}); },
                           "diff: shapes (3,) and (2, 3) do not agree outside axis 0");
}

}  // namespace
}  // namespace ingot::test
