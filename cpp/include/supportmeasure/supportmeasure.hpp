// Support Measure Machines: the whole public interface.
#pragma once

#include <supportmeasure/archive.hpp>
#include <supportmeasure/array.hpp>
#include <supportmeasure/features.hpp>
#include <supportmeasure/findings.hpp>
#include <supportmeasure/kernel.hpp>
#include <supportmeasure/measures.hpp>
#include <supportmeasure/model.hpp>
#include <supportmeasure/reasons.hpp>
#include <supportmeasure/runtime.hpp>
#include <supportmeasure/steps.hpp>
#include <supportmeasure/training.hpp>
#include <supportmeasure/transfer.hpp>
#include <supportmeasure/two_sample.hpp>
