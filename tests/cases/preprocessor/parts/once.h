#pragma once
once++;
