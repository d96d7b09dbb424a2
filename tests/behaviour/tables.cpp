// loadtxt: what is read, and what is refused.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <ingot/ingot.hpp>
#include <string>
#include <vector>

#include "support/data.hpp"
#include "support/expect.hpp"
#include "support/files.hpp"
#include "support/saving.hpp"
#include "support/table_file.hpp"

namespace ingot::test {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;

constexpr double gap = not_a_number;

const std::string cell_advice =
    " is not a number; set missing to read it as NaN, usecols to leave out its column, or skiprows "
    "or max_rows to leave out a heading or a footer";

const std::string null_advice =
    ": it holds a null byte, so the file is not text; for UTF-16 with no byte-order mark, set "
    "encoding to UTF-16LE or UTF-16BE";

std::string length_advice(const std::string& line) {
  return "; set delimiter if '" + line +
         "' is split wrongly, or skiprows or max_rows to leave out a heading or a footer";
}

class Tables : public TableFile {
 protected:
  Array read(const std::string& text, const LoadTextOptions& options = {}) const {
    write_contents(file, text);
    return loadtxt(file, options);
  }

  /// Each text is the table [[1.5, -2], [1234.25, 4]].
  void expect_sample(const std::vector<std::string>& texts, Caller caller = Caller()) const {
    for (const std::string& text : texts) {
      SCOPED_TRACE(testing::PrintToString(text));
      EXPECT_NO_THROW(expect_array(read(text), {2, 2}, {1.5, -2, 1234.25, 4}, caller));
    }
  }

  template <class ErrorType = IoError>
  void expect_refused(const std::string& text, const std::string& cause,
                      const LoadTextOptions& options = {}, Caller caller = Caller()) const {
    expect_error<ErrorType>([&] { read(text, options); },
                            "loadtxt: '" + file.string() + "': " + cause, caller);
  }

  /// Each text is refused for what its line of this number holds, with an option to set.
  void expect_stop_at(int line, const std::vector<std::string>& texts,
                      const LoadTextOptions& options = {}, Caller caller = Caller()) const {
    for (const std::string& text : texts) {
      SCOPED_TRACE(testing::PrintToString(text));
      expect_error_with<IoError>([&] { read(text, options); },
                                 {fmt::format("': line {}", line), "; set "}, caller);
    }
  }
};

// ---- What is read

TEST_F(Tables, FindTheirDelimiter) {
  expect_sample({"1.5,-2\n1234.25,4\n", "1.5;-2\n1234.25;4", "1.5\t-2\n1234.25\t4\n",
                 "   1.5  -2 \n1234.25 \t 4\n", "1.5, -2\n1234.25 ,\t4\n", "1.5,-2,\n1234.25,4,\n",
                 "1.5\t-2\t\n1234.25\t4\n", "sep=:\n1.5:-2\n1234.25:4\n",
                 "x|y\n1.5 | -2\n1234.25|4\n", "\"1.5\",\"-2\"\n\" 1234.25\", \"4\" \n",
                 "\"1.5\" \"-2\"\n\"1234.25\" \"4\"\n"});
}

TEST_F(Tables, OfWholeNumbersNeedNoHeading) {
  for (const std::string text : {"1,2\n3,4\n", "# Pairs\n1,2\n3,4\n", "x, y\n1,2\n3,4\n"}) {
    expect_array(read(text), {2, 2}, {1, 2, 3, 4});
  }
  expect_array(read("100,200,300\n"), 3, {100, 200, 300});
  expect_array(read("1 234\n2 345\n"), {2, 2}, {1, 234, 2, 345});
  EXPECT_EQ(read("1,1\n2,4\n3,9\n4,16\n5,25\n6,36\n7,49\n8,64\n").shape(), Shape({8, 2}));
}

TEST_F(Tables, ThatNumpyReadsAreNotRefusedWithoutEvidence) {
  std::string pairs;
  for (int row = 0; row < 10; ++row) pairs += fmt::format("{},{}\n", row, 20 + row);
  expect_values(read(pairs)(-1), {9, 29});
  expect_array(read("1,100\n2,200\n"), {2, 2}, {1, 100, 2, 200});
  for (const std::string text :
       {"0 1\n0.1 0.995\n", "0\t1\n0.1\t0.995\n", "# t,cos\n0,1\n0.1,0.995\n"}) {
    expect_array(read(text), {2, 2}, {0, 1, 0.1, 0.995});
  }
  expect_array(read("1.234;5.678\n"), 2, {1.234, 5.678});
  expect_array(read("2023,2024\n0.5,0.6\n"), {2, 2}, {2023, 2024, 0.5, 0.6});
  expect_array(read("1,2#note\n#RATE,100\n3,nan # note\n"), {2, 2}, {1, 2, 3, gap});
  expect_values(read("a,1,2\nb,3,4\n", {.usecols = {1, 2}}), {1, 2, 3, 4});
  expect_values(read("Ann,1950,2010\nBob,1920,1960\n", {.usecols = {1, 2}}),
                {1950, 2010, 1920, 1960});
}

TEST_F(Tables, HoldNumbersAsFortranAndMatlabWriteThem) {
  expect_array(read("  0.10000E+01  0.31400-114\n -0.20000+101  0.25000E-98\n"), {2, 2},
               {1, 3.14e-115, -2e100, 2.5e-99});
  for (const std::string cell :
       {"555-123", "12.5-100", "0.5-100", "1.25-200", "0.5-10", "1.#INF"}) {
    expect_refused("1,2\n3," + cell, fmt::format("line 2, cell 2: '{}'{}", cell, cell_advice));
  }
  EXPECT_EQ(
      read("1+2i,3-4i\n5e-1+0I,-1J\n", {.dtype = complex128}).to_vector<std::complex<double>>(),
      (std::vector<std::complex<double>>{{1, 2}, {3, -4}, {0.5, 0}, {0, -1}}));
}

TEST_F(Tables, FindTheirNotation) {
  expect_sample({"1,5;-2\n1234,25;4\n", "1,5\t-2\n1234,25\t4\n", "1,5 -2\n1234,25 4\n",
                 "\"1,5\",-2\n\"1234,25\",4\n", "1,5;-2\n1.234,25;4\n", "1.5,-2\n\"1,234.25\",4\n",
                 "1,5;-2\n1 234,25;4\n", "1,5\t-2\n1\u00a0234,25\t4\n", "1.5;-2\n1'234.25;4\n",
                 "+1.5 \u22122.\n.123425E4 0.4D+01\n", "15e-1;-2\n1,23425e+3;004\n"});
  expect_values(read("1.234;0,5\n"), {1234, 0.5});
  expect_values(read("1.234;0.5\n"), {1.234, 0.5});
  expect_values(read("1.234 5.678\n"), {1.234, 5.678});
  expect_values(read("NaN -inf Infinity 1e-999 5e-324"), {gap, -infinity, infinity, 0, 5e-324});
  const std::string zeros(400, '0');
  const Array tiny = read("-1e-999 0." + zeros + "1e9 1" + zeros + "e-99999999999999999999");
  expect_values(tiny, {0, 0, 0});
  EXPECT_TRUE(std::signbit(tiny.to_vector<double>()[0]));
  expect_error_with<IoError>([&] { read("1" + zeros + "e-9"); }, {"does not fit float64"});
}

TEST_F(Tables, MayHaveAnyLineEndsAndEncoding) {
  const auto widened = [](const std::string& text, std::size_t width, std::size_t place) {
    std::string bytes(text.size() * width, '\0');
    for (std::size_t index = 0; index < text.size(); ++index) {
      bytes[index * width + place] = text[index];
    }
    return bytes;
  };
  const std::string latin1 = "\xb5m\t\xb0\r\n1.5\t-2\r\n1234.25\t4\r\n";
  expect_sample({latin1, "1.5,-2\r1234.25,4\r", "1.5,-2\r\n1234.25,4\r\n\x1a",
                 "\ufeff1.5,-2\n1234.25,4\r\n", "\xff\xfe" + widened(latin1, 2, 0),
                 "\xfe\xff" + widened(latin1, 2, 1), "\xff\xfe\0\0"s + widened(latin1, 4, 0),
                 "\0\0\xfe\xff"s + widened(latin1, 4, 3), "\ufeff" + latin1,
                 "1,5;-2\n1\xa0"s + "234,25;4\n"});

  const auto expect_decoded = [&](const std::string& bytes, const std::string& encoding) {
    expect_array(read(bytes, {.encoding = encoding}), {2, 2}, {1.5, -2, 1234.25, 4});
  };
  expect_decoded(widened(latin1, 2, 0), "UTF-16LE");
  expect_decoded("1.5,-2\r\n1234.25,4\r\n\x1a", "Shift_JIS");
  expect_decoded(widened(latin1, 2, 1), "utf-16be");
  expect_decoded(
      "1.5 -2\n1\x92"
      "234.25 4\n",
      "windows-1252");
  // A byte-order mark outranks the option.
  expect_decoded("\ufeff1.5 -2\n1234.25 4\n", "latin1");
  for (const std::size_t place : {0, 1}) {
    expect_refused(widened(latin1, 2, place), "line 1" + null_advice);
  }
  expect_refused("\xddsfs", "it is in UTF-EBCDIC, which ICU cannot read");
  expect_refused<ValueError>("1", "encoding is 'wide', not a name such as UTF-16LE or windows-1252",
                             {.encoding = "wide"});
}

TEST_F(Tables, MayHaveACharacterAcrossTwoChunks) {
  std::string bytes = "\xff\xfe#\0"s;
  while (bytes.size() < (4 << 20) - 2) bytes += " \0"s;
  expect_values(read(bytes + "\x3d\xd8\0\xde\n\0007\0"s), {7});
}

TEST_F(Tables, LeaveOutHeadingsCommentsAndBlankRows) {
  const std::string rows = "1.5,-2\n1234.25,4\n";
  expect_sample({"x,y\n" + rows, "Results of 2024\n\n" + rows, "Report,\n,\nx,y\nm,1/s\n" + rows,
                 "Author,Ann\nRate,100\n\nx,y\n" + rows, "\"x, in\n\"\"m\"\"\",NA\n" + rows,
                 "\"Big\" run, 5\" pipe\n" + rows, "# 1,2\n#3,4\n" + rows,
                 "\n1.5,-2 # first\n  \n,\n# 9,9\n1234.25,4\n\"\",\"\"\n\n",
                 "Run 3\nTime (s) Depth (m)\n-------\n1.5 -2 #first\n1234.25 4\n",
                 "Канал 1,Канал 2\n" + rows, "温度1,温度2\n" + rows, "#####\n#1000,2000\n" + rows,
                 "Run 3, again\n1,5;-2\n1234,25;4\n"});
}

TEST_F(Tables, LeaveOutUnitsThatCannotBeData) {
  for (const std::string units :
       {"m,m", "s,T", "[furlong],[furlong]", "-,%", ",kg", "1/s,1/m", "acre,bushel", "---,---"}) {
    expect_sample({"x,y\n" + units + "\n1.5,-2\n1234.25,4\n"});
  }
  expect_sample({"Results, again\nx,y\nm,s\n1.5,-2\n1234.25,4\n",
                 "Author,Ann\nSite,Oslo\n\nx,y\n1.5,-2\n1234.25,4\n"});
  expect_values(read("t x n\ns m\n1 2 3\n"), {1, 2, 3});
  expect_values(read("Results\ndepth\nm\n1\n2\n"), {1, 2});
  for (const std::string units : {"day,mm", "-,mm"}) {
    expect_values(read("date,rain\n" + units + "\n2024-01-03,0.5\n", {.usecols = {1}}), {0.5});
  }
  for (const std::string units : {",furlongs", "name,mm"}) {
    expect_values(read("site,rain\n" + units + "\nOslo,0.5\n", {.usecols = {1}}), {0.5});
  }
}

TEST_F(Tables, ReadALabelThatStartsLikeAComment) {
  const LoadTextOptions second{.usecols = {1}};
  expect_values(read("tag,x\n#1,2.5\nA7,3.5\n#12,4.5\n#13,\n", second), {2.5, 3.5, 4.5, gap});
  expect_values(read("colour;x\n#f00;1,5\n#0f0;2\n", second), {1.5, 2});
  expect_values(read("#a 1\nb 2\n# 3\n#c 4\n", {.usecols = {-1}}), {1, 2, 4});
  expect_values(read("#rate,100\ntag,x\n# a note\n# padded,\n#a,\"b\n#a,1,2\nA7,3.5\n", second),
                {3.5});
  expect_values(read("1,2\n#3,4\n", {.usecols = {0, 1}}), {1, 2});

  const std::string advice =
      "' may be a comment or a row; set comments to \"#\" to leave it out, or to \"\" to read it";
  expect_refused("1,2\n#3,4\n", "line 2: '#3,4" + advice, second);
  expect_refused("a,2\n# b,4\n", "line 2: '# b,4" + advice, second);
  expect_values(read("1,2\n#3,4\n", {.usecols = {1}, .comments = "#"}), {2});
  expect_values(read("1,2\n#3,4\n", {.usecols = {1}, .comments = ""}), {2, 4});
  expect_values(read("// 0 0\n1 2 // first\n// 9 9\n3 4\n", {.comments = "//"}), {1, 2, 3, 4});
}

TEST_F(Tables, LeaveOutTitlesAsWideAsTheirRows) {
  const std::string rows = "1.5,-2\n1234.25,4\n";
  expect_sample({"Instrument,XRD\nOperator,Bob\ntime,value\n" + rows,
                 "Results, final\ntime,temp\nhours,celsius\n" + rows, "x,y\nmetre,metres\n" + rows,
                 "x,y\nmetre,metre\n" + rows, "x,y\nμm,μm\n" + rows, "x,y\nm,s\n---,---\n" + rows,
                 "Test results\n2024-01-05 12:00\nx y\n1.5 -2\n1234.25 4\n", "T,M\n" + rows});
  for (const std::string heading :
       {"Results, final\n\nsite,temp", "Results, final\r\n,\r\nsite,temp", "model,error",
        "site,temp\nname,celsius", "site,temp\nname,°C", "site,temp\n----,----"}) {
    expect_values(read(heading + "\nA,2\n", {.usecols = {1}}), {2});
  }
  expect_values(read("Rain report\nTaken at noon\nmonth rain\nJan 2\n", {.usecols = {1}}), {2});
}

TEST_F(Tables, LeaveOutAHeaderWithOtherComments) {
  const Array table = array({{1.5, -2.0}, {1234.25, 4.0}});
  for (const std::string comments : {"% ", "%", "// ", "! ", "; ", "* ", "-- "}) {
    for (const std::string header : {"x y", "one\ntwo", "run 5\nx,y", "Results\nT\nerror"}) {
      for (const char delimiter : {' ', ','}) {
        expect_sample(
            {written(table, {.delimiter = delimiter, .header = header, .comments = comments})});
      }
    }
  }
}

TEST_F(Tables, MayBeIndentedByTabs) {
  const std::string rows = "\t1.5\t-2\n\t1234.25\t4\n";
  expect_sample({rows, "x\ty\n" + rows, "\tx\ty\n" + rows, "\t\t1.5\t-2\n\t\t1234.25\t4\n"});
  expect_values(read("a\tb\tc\n\tm\ts\n\t1\t2\n"), {gap, 1, 2});
  expect_values(read("\t1\t2\n", {.delimiter = '\t'}), {gap, 1, 2});
  expect_stop_at(1, {rows}, {.usecols = {1}});
  expect_values(read(rows, {.delimiter = ' ', .usecols = {1}}), {-2, 4});
}

TEST_F(Tables, MayHaveNotesBeyondUsecols) {
  const LoadTextOptions two{.usecols = {0, 1}};
  expect_values(read("1 2 ok\n3 4 sensor 2 reset\n5 6\n", two), {1, 2, 3, 4, 5, 6});
  expect_values(read("1 2\n3 4 reset\n", two), {1, 2, 3, 4});
  expect_stop_at(2, {"1 2 ok\n3 4 5 ok\n", "1 2 ok\n3\n"}, two);
  expect_stop_at(2, {"Oslo 1.5 ok\nSite 2 2.5 ok\n"}, {.usecols = {1}});
}

TEST_F(Tables, KeepRowsWithDittoMarks) {
  for (const std::string text : {"A 1\n\" 2\n\" 3\nB 4\n", "A,1\n\",2\n\",3\nB,4\n"}) {
    expect_values(read(text, {.usecols = {1}}), {1, 2, 3, 4});
  }
  expect_values(read("1,\"\n2,\"\n", {.usecols = {0}}), {1, 2});
}

TEST_F(Tables, ReadGapsAsNan) {
  expect_values(read("x,y\n-nan(ind),-nan(ind)\n1,nan(snan)\n"), {gap, gap, 1, gap});
  expect_array(read("x,y\n<NA>,<NA>\n1.5,2\n"), {2, 2}, {gap, gap, 1.5, 2});
  expect_array(read(",2,\n4,,6\n"), {2, 3}, {gap, 2, gap, 4, gap, 6});
  expect_array(read("Run 3\n1\t\t3\n\t5\t6\n"), {2, 3}, {1, gap, 3, gap, 5, 6});
  expect_array(read("a,b,c\n1,2,\n3,4,\n"), {2, 3}, {1, 2, gap, 3, 4, gap});
  expect_array(read("#N/A,n/a\nNULL,1\n"), {2, 2}, {gap, gap, gap, 1});
  expect_array(read("x\n1\n\"\"\n\n3\n"), 3, {1, gap, 3});
  expect_array(read("Title\n\"\"\nx\n\"\"\n3\n"), 2, {gap, 3});
  expect_array(read("\"\"\n3\n"), 2, {gap, 3});
  expect_values(read("- 1\n-999 2\n", {.missing = {"-", "-999"}}), {gap, 1, gap, 2});
}

TEST_F(Tables, HaveNumpysShapes) {
  EXPECT_EQ(read("7\n").shape(), Shape());
  EXPECT_EQ(read("7\n", {.ndmin = 1}).shape(), Shape(1));
  EXPECT_EQ(read("7\n8\n").shape(), Shape(2));
  EXPECT_EQ(read("7 8\n").shape(), Shape(2));
  EXPECT_EQ(read("7\n8\n", {.ndmin = 2}).shape(), Shape({2, 1}));
  EXPECT_EQ(read("7 8\n", {.ndmin = 2}).shape(), Shape({1, 2}));
  EXPECT_EQ(read("7\n").dtype(), float64);
}

TEST_F(Tables, GiveChosenRowsAndColumns) {
  const std::string text = "Log,,\nwhen,x,y\nJan 5 2024,,\n\"May, 6\",3,4\nTotal: 7\n";
  expect_array(read(text, {.max_rows = 2, .usecols = {2, 1}}), {2, 2}, {gap, gap, 4, 3});
  expect_array(read(text, {.skiprows = 3, .max_rows = 1, .usecols = {-1}}), {}, {4});
  expect_refused<IndexError>("1 2\n", "usecols has -3, and the table has 2 columns",
                             {.usecols = {-3}});
}

TEST_F(Tables, HoldExactlyWhatTheirDtypeCan) {
  EXPECT_EQ(read("9007199254740993 -9223372036854775808 1.2e1", {.dtype = int64})
                .to_vector<std::int64_t>(),
            (std::vector<std::int64_t>{9007199254740993, INT64_MIN, 12}));
  EXPECT_EQ(read("18446744073709551615", {.dtype = uint64}).item<std::uint64_t>(), UINT64_MAX);
  // Through float64 this would round twice, and give the float above.
  EXPECT_EQ(read("7.038531e-26", {.dtype = float32}).item<float>(), 7.038531e-26F);
  EXPECT_EQ(read("(1e-1-2e+1j) 3 -4j", {.dtype = complex128}).to_vector<std::complex<double>>(),
            (std::vector<std::complex<double>>{{0.1, -20}, {3, 0}, {0, -4}}));

  const std::vector<std::pair<std::string, Dtype>> misfits{
      {"128", int8},     {"-129", int8},     {"-1", uint64},   {"9223372036854775808", int64},
      {"2", bool_},      {"1.5", int32},     {"inf", int32},   {"65520", float16},
      {"1e39", float32}, {"1e999", float64}, {"1+2j", float64}};
  for (const auto& [cell, dtype] : misfits) {
    expect_refused(
        "0 " + cell,
        "line 1, cell 2: '" + cell + "' does not fit " + to_string(dtype) + "; set dtype",
        {.dtype = dtype});
  }
  for (const std::string cell :
       {"0.99999999999999999999999", "18446744073709551614.5", "1e-9999", "120e-2"}) {
    expect_refused(cell, "line 1, cell 1: '" + cell + "' does not fit uint64; set dtype",
                   {.dtype = uint64});
  }
  expect_values(read("-3.00 1200e-2 0.05e2 0.0e-9 7.", {.dtype = int8}), {-3, 12, 5, 0, 7});
  expect_refused("1;;3", "line 1, cell 2: '' means NaN, which does not fit int32; set dtype",
                 {.dtype = int32});
}

TEST_F(Tables, OfNistAreReadBelowTheirDescriptions) {
  const fs::path directory = shared_data_directory() / "nist";
  if (!fs::exists(directory)) GTEST_SKIP() << directory << " is absent";
  const Array mavro = loadtxt(directory / "Mavro.dat");
  ASSERT_EQ(mavro.shape(), Shape(50));
  expect_values(mavro(slice(_, 2)), {2.0018, 2.0017});
  EXPECT_EQ(loadtxt(directory / "Lew.dat").shape(), Shape(200));
}

// ---- What is refused

TEST_F(Tables, WithTwoMeaningsNeedAnOption) {
  const std::string one_or_two =
      "' may be one number or 2; set delimiter to ',' to split it, or to ';' to keep it whole";
  expect_refused("x\n1,5\n2,25\n", "line 2: '1,5" + one_or_two);
  expect_refused("1,5\n2,05\n", "line 1: '1,5" + one_or_two);
  expect_refused("1,234\n5,078\n", "line 1: '1,234" + one_or_two);
  const std::string readings = "20,5\n20,7\n21,0\n21,4\n21,3\n20,9\n20,6\n20,2\n";
  expect_refused("Depth, m\n" + readings, "line 2: '20,5" + one_or_two);
  expect_refused("Amount\n1 234\n2 345\n",
                 "line 2: '1 234' may be one number or 2; set delimiter to ' ' to split it, or to "
                 "';' to keep it whole");
  const std::string inside = "; set delimiter to ',' if no comma is part of a number";
  expect_refused("1,5, 2,5\n3,5, 4,25\n", "line 1: '1,5, 2,5' may be 2 cells or 4" + inside);
  expect_refused("Depth\n1,234.5\n", "line 2: '1,234.5" + one_or_two);
  expect_array(read("1,5\n2,25\n", {.delimiter = ','}), {2, 2}, {1, 5, 2, 25});
  expect_array(read("1,5\n2,25\n", {.decimal = '.'}), {2, 2}, {1, 5, 2, 25});
  expect_array(read("1,5\n2,25\n", {.delimiter = ';'}), 2, {1.5, 2.25});
  expect_array(read("1,5\n2\n", {.decimal = ','}), 2, {1.5, 2});
  for (const std::string text : {"x,y\n1,5\n", "# x,y\n1,5\n", "1, 5\n"}) {
    expect_values(read(text), {1, 5});
  }

  const std::string decimals_or_thousands =
      "' may have three decimals or a mark for thousands; set decimal to '.' or ','";
  expect_refused("7;1.234\n", "line 1, cell 2: '1.234" + decimals_or_thousands);
  expect_refused("7\t8\n1,234\t9\n", "line 2, cell 1: '1,234" + decimals_or_thousands);
  expect_values(read("7;1.234\n", {.decimal = '.'}), {7, 1.234});
  expect_values(read("7;1.234\n", {.decimal = ','}), {7, 1234});

  expect_refused("1 234\t5\n",
                 "line 1, cell 1: '1 234' may be one number or several; set delimiter");
  expect_values(read("1 234\t5\n", {.delimiter = '\t'}), {1234, 5});
  expect_values(read("1 234\t5\n", {.delimiter = ' '}), {1, 234, 5});

  expect_refused("x,y\n1,5,2,5\n", "line 2: '1,5,2,5' may be 2 cells or 4" + inside);
  expect_refused("x,y\n1,234.5,2\n", "line 2: '1,234.5,2' may be 2 cells or 3" + inside);
  expect_refused("x,y\n0.5,-12,000\n7,100.25,3\n",
                 "line 2: '0.5,-12,000' may be 2 cells or 3" + inside);
  expect_values(read("x,y\n1,234.5,2\n", {.delimiter = ','}), {1, 234.5, 2});
  for (const std::string last : {"1,23.5,2", "1, 234.5,2", "1.5,234,2"}) {
    EXPECT_EQ(read("Run,again\n1,234.5,2\n" + last).shape(), Shape({2, 3})) << last;
  }
  const std::string row_or_names =
      "' may be a row or the columns' names; set skiprows to 0 to read it, or to 1 to leave it out";
  expect_refused(",0,1\n0,7,8\n", "line 1: ',0,1" + row_or_names);
  expect_refused("0,1\n0.5,1.5\n", "line 1: '0,1" + row_or_names);
  expect_values(read("0,1\n0.5,1.5\n", {.skiprows = 1}), {0.5, 1.5});
}

TEST_F(Tables, NeverTakeNamesForARow) {
  const auto expect_names = [&](const std::string& names, const std::string& rows,
                                const LoadTextOptions& options) {
    expect_refused(names + "\n" + rows,
                   "line 1: '" + names +
                       "' may be a row or the columns' names; set skiprows to 0 to read it, or to "
                       "1 to leave it out",
                   options);
  };
  const LoadTextOptions numbers{.usecols = {1, 2}};
  expect_names("region,2023,2024", "North,0.5,0.6\nSouth,0.7,0.8\n", numbers);
  expect_names("country;2020;2010", "Aruba;106585;100341\n", numbers);
  expect_names("sample,400,450", "A,0.5,0.6\n", numbers);
  expect_names("date,0.5,0.1", "2024-01-01,7,8\n", numbers);
  expect_names("id 10 5", "1 7 8\n2 9 9\n", numbers);
  expect_names(",name", "1,Ann\n", {.usecols = {0}});
  expect_names("Mon,,", "Tue,1,2\n", numbers);
  expect_names(",2023,2024", "0,0.5,0.6\n1,0.8,0.9\n", {});
  expect_names(",0.1,0.5", "0,7,8\n", {});
  expect_names(",7,3", "North,7,8\n", numbers);
  expect_values(read("region,2023,2024\nNorth,0.5,0.6\n", {.skiprows = 1, .usecols = {1, 2}}),
                {0.5, 0.6});
  expect_refused("Region,People,People\nname,2023,2024\nNorth,5,6\n",
                 "line 2: 'name,2023,2024' may be a row or the columns' names; set skiprows to 1 "
                 "to read it, or to 2 to leave it out",
                 numbers);
}

TEST_F(Tables, NeverTakeARowOfWordsForUnits) {
  const std::string rain = "date,rain\n2024-01-01,T\n2024-01-02,T\n2024-01-03,0.5\n";
  expect_refused(rain, "line 2, cell 2: 'T'" + cell_advice, {.usecols = {1}});
  expect_values(read(rain, {.usecols = {1}, .missing = {"T"}}), {gap, gap, 0.5});
  expect_refused("2024-01-01,dry\n2024-01-02,0.5\n", "line 1, cell 2: 'dry'" + cell_advice,
                 {.usecols = {1}});
  expect_refused("site,rain\nOslo,dry\nRome,0.5\n", "line 2, cell 2: 'dry'" + cell_advice,
                 {.usecols = {1}});
  expect_refused("site,rain\nOslo,about 23\nRome,1\n", "line 2, cell 2: 'about 23'" + cell_advice,
                 {.usecols = {1}});
  expect_refused("Oslo,<0.5\nRome,1\n", "line 1, cell 2: '<0.5'" + cell_advice, {.usecols = {1}});
  expect_refused("rain\nT\n0.5\n", "line 2, cell 1: 'T'" + cell_advice);
  for (const std::string line : {"T,M", "offline,offline", "***,***", "yes,no", "<0.5,ND"}) {
    expect_refused("x,y\n" + line + "\n1,2\n",
                   "line 2, cell 1: '" + line.substr(0, line.find(',')) + "'" + cell_advice);
  }
  expect_refused("x,y\nm,s\nfoo,bar\n3,4\n", "line 3, cell 1: 'foo'" + cell_advice);
  expect_refused("x,y\n1,oops\nfoo,bar\n3,4\n", "line 2, cell 2: 'oops'" + cell_advice);
  expect_refused("x,y\nprobe off\n1,2\n",
                 "line 2: it has 1 cell, and line 3 has 2" + length_advice("probe off"));
}

TEST_F(Tables, NeverTakePlaceholdersForUnits) {
  for (const std::string cell : {":", "..", "[c]", "(NA)", "[NA]", "(D)", "(A)", "n/s", "N/R", "A",
                                 "absent (sick)", "---", "(USD 500)"}) {
    expect_refused("geo,v\nAT," + cell + "\nBE,12\n",
                   fmt::format("line 2, cell 2: '{}'{}", cell, cell_advice), {.usecols = {1}});
  }
  expect_stop_at(
      2, {"x,y\n..,..\n1,2\n", "x,y\nERR,OVL\n1,2\n", "x,y\nERR,foo\n1,2\n", "x,y\n∞,-∞\n1,2\n",
          "x,y\n<0.5,1\nfoo,bar\n3,4\n", "x,y\n..,..\na,b\n3,4\n", "rain\noffline\n1.5\n"});
  expect_stop_at(
      2,
      {"site,a,b\nA,1,T\nB,..,..\nC,3,4\n", "day,rain,snow\nMon,dry\nTue,1,2\n",
       "day rain snow\nMon not a drop\nTue 1 2\n", "\"x\" \"y\"\n\"a\" low high\n\"b\" 7.5 8.5\n"},
      {.usecols = {1, 2}});
  expect_stop_at(1, {"****** ******\n1 2\n", "ERR,ERR\n1,2\n"});
  expect_stop_at(1, {"Mon,T\nTue,1.5\n", "Mon,T\nTue,dry\nWed,1\n"}, {.usecols = {1}});
  expect_values(read("site,T\nname,degC\nA,2\n", {.usecols = {1}}), {2});
}

TEST_F(Tables, NeverTakeARowForAComment) {
  const LoadTextOptions second{.usecols = {1}};
  for (const std::string row : {"#2,<0.1", "#2,oops", "#2", "#2,2.5,7"}) {
    expect_stop_at(3, {"id,v\n#1,1.5\n" + row + "\nA3,3.5\n"}, second);
  }
  expect_stop_at(2, {"id,v\n#1,oops\n#2,2\n", "#1,1.5\n#2,oops\n#3,3.5\n"}, second);
  expect_values(read("#id,v\n#1,1.5\n# a note\n#2,2\n", second), {1.5, 2});
  expect_stop_at(3, {"x\n1\n#####\n3\n", "x,y\n1,2\n###,5\n", "x y\n1 2\n###### 5\n"});
  expect_stop_at(2, {"x\n#####\n3\n"});
  expect_values(read("x\n1\n#####\n3\n", {.missing = {"#####"}}), {1, gap, 3});
  expect_values(read("x\n1\n#####\n3\n", {.comments = "#"}), {1, 3});
  expect_sample({"#####\n1.5 -2\n#####\n### Block 2\n### Again\n##### #####\n1234.25 4\n",
                 "#####\n1.5,-2\n#####\n1234.25,4\n"});
  expect_values(read("#####\n#NOTE!\n#####\n3\n5\n"), {3, 5});
}

TEST_F(Tables, NeverTakeAHeadingForARow) {
  const LoadTextOptions numbers{.usecols = {1, 2}};
  expect_stop_at(
      1,
      {"country,1800,1801\nA,1700,1900\n", "country,1850,1860\nA,5,6\n",
       "country,2021,2022\nFR,1950,2010\n", "Land,2010,2020\nA,1950,2010\nB,5,6\nC,7,8\n",
       "Sample,400,450\nA,1,\nB,0.5,0.6\nC,0.7,0.8\n"},
      numbers);
  expect_stop_at(2,
                 {"People,by year,total\nLand,2010,2020\nFR,10,20\n",
                  "# source, world, bank\nLand,2010,2020\nFR,10,20\n"},
                 numbers);
  expect_stop_at(1, {"0,1,2\n,7.5,9.5\n4.5,4.5,4.5\n", "0,1,2\n1,7.5,9.5\n2,4.5,4.5\n",
                     "\"2020\",\"2021\"\n5,6\n", "\"2020\"\n5\n"});
  expect_stop_at(2, {"# exported, do not edit\n0,1\n0.5,0.25\n"});
  const LoadTextOptions second{.usecols = {1}};
  expect_stop_at(
      1,
      {"#version 2\nH 1.008\nHe 4.003\n", "#a 1\nb 2\n# 3\n", "Country,2020\nAruba,106585\n",
       "Country,2020\nA,3500\n", "country,2000\nA,3500\n"},
      second);
  expect_values(read("Ann,2000\nBob,3500\nCy,2800\n", second), {2000, 3500, 2800});
  expect_values(read("name,from,to\nAnn,1990,1991\nBob,1985,1989\n", numbers),
                {1990, 1991, 1985, 1989});
  expect_values(read("# t, cos\n0,1\n0.1,0.995\n"), {0, 1, 0.1, 0.995});
}

TEST_F(Tables, NeverTakeASpoiltRowForAHeading) {
  expect_refused("about 1,2\n3,4\n", "line 1, cell 1: 'about 1'" + cell_advice);
  expect_refused("x,y,z\nno,no,1\n4,5,6\n", "line 2, cell 1: 'no'" + cell_advice);
  expect_refused("name,2023,2024\n1,2,3\n", "line 1, cell 1: 'name'" + cell_advice);
  expect_refused("day,x\nMon,1\nTue,\n3,4\n", "line 2, cell 1: 'Mon'" + cell_advice);
  expect_refused("day,x\nMon,1\nTue,2\n", "line 2, cell 1: 'Mon'" + cell_advice);
  expect_refused("\"Title\n1,2\n\"3\",x\n", "line 3, cell 2: 'x'" + cell_advice);
  for (const std::string cell :
       {"#DIV/0!", "12kg", "$5", "(3.5)", "3-", "5€", "€5", "£5", "?", "2024-01-05"}) {
    expect_refused("x\n" + cell + "\n7\n",
                   fmt::format("line 2, cell 1: '{}'{}", cell, cell_advice));
  }
}

TEST_F(Tables, NeverTakeASpreadsheetsErrorForAComment) {
  for (const std::string cell :
       {"#Н/Д", "#N/B", "#YOK", "#NENÍ_K_DISPOZICI", "#####", "#Error", "#Num!"}) {
    const std::string text = "x;y\n1;2\n" + cell + ";4\n";
    expect_refused(text, fmt::format("line 3, cell 1: '{}'{}", cell, cell_advice));
    expect_values(read(text, {.missing = {cell}}), {1, 2, gap, 4});
  }
  expect_refused("x,y\n#Error,2\n3,4\n", "line 2, cell 1: '#Error'" + cell_advice);
  expect_refused("1\n#Error\n3\n", "line 2, cell 1: '#Error'" + cell_advice);
  expect_values(read("#Rate,100\n1,2\n#Error in the probe\n3,4\n"), {1, 2, 3, 4});
  expect_values(read("Канал #1,Канал #2\n1,5\n"), {1, 5});
}

TEST_F(Tables, ThatAreBadGetTheLineAndTheCause) {
  expect_refused("\"a\r\nb\",c\r\n\r\n1,2\r\n3,1.2.3\r\n", "line 5, cell 2: '1.2.3'" + cell_advice);
  expect_refused("1 2\n#WERT! 4\n", "line 2, cell 1: '#WERT!'" + cell_advice);
  expect_refused("1 2\nTotal\n",
                 "line 2: it has 1 cell, and line 1 has 2" + length_advice("Total"));
  expect_refused("1;2\n\"3;4\n", "line 2, cell 1: '\"3'" + cell_advice);
  expect_refused("1,2,3\n4,5\n", "line 2: it has 2 cells, and line 1 has 3" + length_advice("4,5"));
  expect_refused("1 2\n3 4\n5 6 7\n",
                 "line 3: it has 3 cells, and line 1 has 2" + length_advice("5 6 7"));
  expect_refused("1,5\n2\n", "line 2: it has 1 cell, and line 1 has 2" + length_advice("2"));
  const std::string mark_advice = "; set decimal, or missing to read it as NaN";
  expect_refused(
      "1;2,5\n3.5;4\n",
      "line 2, cell 1: '3.5' does not suit the decimal comma that line 1 has" + mark_advice);
  expect_refused(
      "1;2,5\n",
      "line 1, cell 2: '2,5' does not suit the decimal point that the options give" + mark_advice,
      {.decimal = '.'});
  for (const std::string text : {"", "\n \n", "x,y\n", "# 1\n"}) {
    expect_refused(text, "it holds no row of numbers");
  }
  expect_refused("1\n", "it holds no row of numbers", {.skiprows = INT64_MAX});
  expect_refused("12\n3\0"s, "line 2" + null_advice);
  expect_refused("\xff\xfe\n\0\0\xd8"s, "line 2: it is not valid UTF-16LE");
  expect_error<IoError>([&] { loadtxt(scratch.path()); },
                        "loadtxt: '" + scratch.path().string() + "': Is a directory");
}

TEST_F(Tables, RefuseBadOptions) {
  expect_refused<ValueError>(
      "1", "the delimiter is 'e', not a space, a tab or one of , ; : | & ~ ^", {.delimiter = 'e'});
  expect_refused<ValueError>("1", "decimal is ';', not '.' or ','", {.decimal = ';'});
  expect_refused<ValueError>("1", "skiprows is -1, and may not be negative", {.skiprows = -1});
  expect_refused<ValueError>("1", "max_rows is 0, and must be positive", {.max_rows = 0});
  expect_refused<ValueError>("1", "ndmin is 3, not 0, 1 or 2", {.ndmin = 3});
}

}  // namespace
}  // namespace ingot::test
