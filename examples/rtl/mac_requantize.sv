// Adds one int8 product a cycle, and requantizes the sum to int8. profile.json describes it to goldref.
module mac_requantize (
    input  logic               clk,
    input  logic               valid,       // x and w are a term
    input  logic               first,       // that term starts a sum, at the bias
    input  logic signed [ 7:0] x,
    input  logic signed [ 7:0] x_zero,
    input  logic signed [ 7:0] w,           // symmetric: its zero point is 0
    input  logic signed [23:0] bias,
    input  logic signed [15:0] multiplier,
    input  logic        [ 5:0] shift,       // from 1 to 39
    input  logic signed [ 7:0] y_zero,
    output logic signed [23:0] sum,
    output logic signed [ 7:0] y            // follows the sum by a cycle
);
  logic signed [8:0] centred;
  logic signed [16:0] term;
  logic signed [39:0] scaled, half, rounded, code;

  always_comb begin
    centred = 9'(x) - 9'(x_zero);
    term = 17'(centred) * 17'(w);

    scaled = 40'(sum) * 40'(multiplier);
    half = 40'sd1 <<< (shift - 1);
    rounded = (scaled + half) >>> shift;  // ties go up
    code = rounded + 40'(y_zero);
  end

  always_ff @(posedge clk) begin
    if (valid) sum <= (first ? bias : sum) + 24'(term);
    y <= code > 127 ? 8'sd127 : code < -128 ? -8'sd128 : 8'(code);
  end
endmodule
