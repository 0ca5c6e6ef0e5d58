// Checks mac_requantize against goldref, in either of two ways:
//   +vectors=FOLDER            with the hex files of a run
//   +model=FILE +profile=FILE  with calls through DPI-C, on stimuli drawn here
module testbench;
  localparam int Depth = 16, Channels = 4, Pixels = 32 * 32;

  import "DPI-C" function string goldref_message();
  import "DPI-C" function chandle openGolden(string model, string profile);
  import "DPI-C" function void closeGolden(chandle golden);
  import "DPI-C" function int runGolden(
    chandle golden, input byte x[Depth], input byte w[Channels*Depth], input int bias[Channels]);
  import "DPI-C" function int goldenValue(chandle golden, string name, int index);

  // One pixel, the parameters of the layer, and what goldref makes of them.
  byte x[Depth], w[Channels*Depth], x_zero, y_zero, expected_y[Channels];
  int bias[Channels], multiplier[Channels], shift[Channels], expected_sum[Channels];

  logic clk = 0, valid = 0;
  logic [$clog2(Channels)-1:0] channel;
  logic [$clog2(Depth)-1:0] step;
  logic signed [23:0] sum;
  logic signed [7:0] y;

  mac_requantize block (
      .first(step == 0),
      .x(x[step]),
      .w(w[{channel, step}]),
      .bias(24'(bias[channel])),
      .multiplier(16'(multiplier[channel])),
      .shift(6'(shift[channel])),
      .*
  );

  initial forever #1 clk = !clk;

  int outputs, wrong_sums, wrong_codes;
  int ties_below_zero, ties_above_zero, saturated_low, saturated_high;

  function automatic void count_corners();
    longint scaled = longint'(expected_sum[channel]) * multiplier[channel];
    longint one = 64'sd1 <<< shift[channel];
    longint unrounded_code = scaled + y_zero * one;
    if (unrounded_code <= -129 * one) saturated_low++;
    else if (unrounded_code >= 128 * one) saturated_high++;
    else if (scaled % one == -one / 2) ties_below_zero++;
    else if (scaled % one == one / 2) ties_above_zero++;
  endfunction

  task automatic check_pixel();
    for (int c = 0; c < Channels; c++) begin
      channel = $bits(channel)'(c);
      valid = 1;
      for (int k = 0; k < Depth; k++) begin
        step = $bits(step)'(k);
        @(negedge clk);
      end
      valid = 0;
      @(negedge clk);

      if (int'(sum) !== expected_sum[c]) wrong_sums++;
      if (y !== expected_y[c]) wrong_codes++;
      if ((int'(sum) !== expected_sum[c] || y !== expected_y[c]) && wrong_sums + wrong_codes <= 5)
        $display("output %0d: sum %0d and code %0d, but goldref has %0d and %0d", outputs, sum, y, expected_sum[c],
                 expected_y[c]);
      count_corners();
      outputs++;
    end
  endtask

  // The files are in NHWC order. The ':' in a tensor's name is %3A in its file's.
  byte all_x[Pixels*Depth], all_y[Pixels*Channels], scalar[1];
  int all_sums[Pixels*Channels];

  task automatic check_files(string folder);
    $readmemh({folder, "/x.hex"}, all_x);
    $readmemh({folder, "/w.hex"}, w);
    $readmemh({folder, "/bias.hex"}, bias);
    $readmemh({folder, "/y%3Amultiplier.hex"}, multiplier);
    $readmemh({folder, "/y%3Ashift.hex"}, shift);
    $readmemh({folder, "/y%3Aaccumulator.hex"}, all_sums);
    $readmemh({folder, "/y.hex"}, all_y);
    $readmemh({folder, "/x_zero.hex"}, scalar);
    x_zero = scalar[0];
    $readmemh({folder, "/y_zero.hex"}, scalar);
    y_zero = scalar[0];

    for (int pixel = 0; pixel < Pixels; pixel++) begin
      foreach (x[k]) x[k] = all_x[pixel*Depth+k];
      foreach (expected_sum[c]) expected_sum[c] = all_sums[pixel*Channels+c];
      foreach (expected_y[c]) expected_y[c] = all_y[pixel*Channels+c];
      check_pixel();
    end
  endtask

  function automatic void ask(chandle golden);
    if (runGolden(golden, x, w, bias) != 0) $fatal(1, "%s", goldref_message());
    x_zero = byte'(goldenValue(golden, "x_zero", 0));
    y_zero = byte'(goldenValue(golden, "y_zero", 0));
    for (int c = 0; c < Channels; c++) begin
      multiplier[c] = goldenValue(golden, "y:multiplier", c);
      shift[c] = goldenValue(golden, "y:shift", c);
      expected_sum[c] = goldenValue(golden, "y:accumulator", c);
      expected_y[c] = byte'(goldenValue(golden, "y", c));
    end
  endfunction

  // Random terms, with a bias that steers their sum onto and beside each point where the code changes, to well past
  // both ends of int8.
  task automatic check_calls(string model, string profile);
    chandle golden = openGolden(model, profile);
    if (golden == null) $fatal(1, "%s", goldref_message());
    for (longint halves = -321; halves <= 321; halves += 2) begin
      for (int offset = -1; offset <= 1; offset++) begin
        foreach (x[k]) x[k] = byte'($urandom);
        foreach (w[k]) w[k] = byte'($urandom);
        bias = '{default: 0};
        ask(golden);
        foreach (bias[c])
          bias[c] = int'((halves <<< (shift[c] - 1)) / longint'(multiplier[c])) + offset - expected_sum[c];
        ask(golden);
        check_pixel();
      end
    end
    closeGolden(golden);
  endtask

  initial begin
    string folder, model, profile;
    @(negedge clk);
    if ($value$plusargs("vectors=%s", folder)) check_files(folder);
    else if ($value$plusargs("model=%s", model) && $value$plusargs("profile=%s", profile)) check_calls(model, profile);
    else $fatal(1, "give +vectors=FOLDER, or +model=FILE and +profile=FILE");

    $display("%0d outputs: %0d wrong sums, %0d wrong codes", outputs, wrong_sums, wrong_codes);
    $display("ties: %0d below zero, %0d above; saturated: %0d low, %0d high", ties_below_zero, ties_above_zero,
             saturated_low, saturated_high);
    if (wrong_sums + wrong_codes > 0) $fatal(1, "the block differs from goldref");
    if (ties_below_zero == 0 || ties_above_zero == 0 || saturated_low == 0 || saturated_high == 0)
      $fatal(1, "the stimuli miss a corner");
    $finish;
  end
endmodule
