"""Fourier transforms, their windows, and random numbers."""

from recipes.draw import Data, recipe


@recipe("BlackmanWindow HammingWindow HannWindow")
def cosine_window(d):
    # No element is whole, since peers would truncate it by their rounding errors.
    alpha, beta = d.pick((None, None), (d.real(1) + 1 / 32, d.real(-1, 1))) if d.has("alpha") else (None, None)
    return d.node(d.integer(2, 9), periodic=d.flag(), output_datatype=d.code("T2"), alpha=alpha, beta=beta)


@recipe("MelWeightMatrix")
def mel_weights(d):
    bins, length = d.integer(1, 5), d.pick(16, 30, 64)
    return d.node(bins, length, 8192, d.pick(0, 96, 512), d.pick(2048, 3008, 3840), output_datatype=d.code("T3"))


@recipe("DFT")
def dft(d):
    shape, inverse, onesided = [d.size(2), *d.integers(d.integer(1, 2), 2, 6)], d.flag(), d.flag()
    parts = (2 if inverse else 1) if onesided else d.integer(1, 2)
    axis = d.integer(1, len(shape) - 1)
    return d.node(
        Data([*shape, parts]),
        dft_length=d.maybe(d.integer(2, 8)),
        axis=d.pick(None, axis, axis - len(shape) - 1),
        inverse=inverse,
        onesided=onesided,
    )


@recipe("STFT")
def stft(d):
    frame, onesided = d.integer(1, 6), d.integer(0, 1)
    window = d.maybe(Data([frame], 0, 1))
    signal = Data([d.integer(1, 2), frame + d.integer(0, 8), 1 if onesided else d.integer(1, 2)])
    return d.node(signal, d.integer(1, 3), window, d.maybe(frame) if window else frame, onesided=onesided)


def generator(d, output):
    is_implied = d.types[output] == d.types.get("T1", "tensor(float)") and d.op != "Multinomial"
    return {"dtype": None if is_implied and d.chance() else d.code(output), "seed": d.maybe(d.real(0, 99))}


@recipe("RandomNormal RandomNormalLike RandomUniform RandomUniformLike")
def random_numbers(d):
    parameters = {"mean": d.maybe(d.real()), "scale": d.maybe(2.0), "low": d.maybe(-1.0), "high": d.maybe(3.0)}
    if d.has("shape"):
        return d.node(shape=d.shape(1), **generator(d, "T"), **parameters)
    return d.node(Data(d.shape()), **generator(d, "T2"), **parameters)


@recipe("Bernoulli")
def bernoulli(d):
    return d.node(Data(d.shape(), 0, 1), **generator(d, "T2"))


@recipe("Multinomial")
def multinomial(d):
    return d.node(Data([d.size(), d.integer(1, 4)]), sample_size=d.maybe(d.integer(1, 3)), **generator(d, "T2"))


@recipe("Dropout")
def dropout(d):
    trains = d.chance(0.3)
    return d.node(
        Data(d.shape(), special=not trains),
        outputs=d.integer(1, 2),
        ratio=d.maybe(d.pick(0.0, 0.25, 0.5)),
        training_mode=trains or d.maybe(False),
        is_test=int(not trains),
        seed=d.maybe(d.integer(0, 99)),
    )
