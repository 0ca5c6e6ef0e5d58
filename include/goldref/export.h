#pragma once

/* Marks what a shared library exports; everything else in it is hidden. */
#define GOLDREF_API __attribute__((visibility("default")))
