package tools

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"image"
	_ "image/gif" // registers the format
	"image/jpeg"
	"image/png"
	"io"

	_ "golang.org/x/image/bmp" // registers the format
	"golang.org/x/image/draw"
	_ "golang.org/x/image/webp" // registers the format

	"pcop/internal/llm"
	"pcop/internal/text"
)

const (
	maxImageSide   = 2000
	maxImageBytes  = 3 << 20 // under the providers' 5 MB once it is in base64
	maxImagePixels = 100e6
)

// ErrNotImage is the error of [LoadImage] for any other kind of file.
var ErrNotImage = errors.New("not a PNG, JPEG, GIF, WebP or BMP image")

// LoadImage returns an image file as a block that every provider takes,
// scaled down if need be. It goes by content, not by name.
func LoadImage(path string) (llm.Block, error) {
	f, info, err := openFile(path)
	if err != nil {
		return llm.Block{}, err
	}
	defer f.Close()
	config, format, err := image.DecodeConfig(io.NewSectionReader(f, 0, maxFile))
	if err != nil {
		return llm.Block{}, ErrNotImage
	}
	if info.Size() > maxFile || config.Width*config.Height > maxImagePixels {
		return llm.Block{}, fmt.Errorf("the image is too large (%d×%d, %s); scale it down first", config.Width, config.Height, text.Size(int(info.Size())))
	}
	data, err := io.ReadAll(f)
	if err != nil {
		return llm.Block{}, err
	}
	// Decoding it all finds a broken file, which a provider would refuse on every later turn.
	picture, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return llm.Block{}, fmt.Errorf("the image is damaged: %w", err)
	}
	if format == "bmp" || format == "gif" || len(data) > maxImageBytes || max(config.Width, config.Height) > maxImageSide {
		if data, format, err = encode(shrink(picture), format == "jpeg"); err != nil {
			return llm.Block{}, err
		}
	}
	return llm.Block{Type: llm.BlockImage, MimeType: "image/" + format, Data: base64.StdEncoding.EncodeToString(data)}, nil
}

func shrink(picture image.Image) image.Image {
	size := picture.Bounds().Size()
	side := max(size.X, size.Y)
	if side <= maxImageSide {
		return picture
	}
	small := image.NewRGBA(image.Rect(0, 0, max(size.X*maxImageSide/side, 1), max(size.Y*maxImageSide/side, 1)))
	draw.BiLinear.Scale(small, small.Bounds(), picture, picture.Bounds(), draw.Src, nil)
	return small
}

func encode(picture image.Image, photo bool) (data []byte, format string, err error) {
	var out bytes.Buffer
	if !photo {
		if err := png.Encode(&out, picture); err != nil || out.Len() <= maxImageBytes {
			return out.Bytes(), "png", err
		}
		out.Reset()
	}
	err = jpeg.Encode(&out, picture, nil)
	return out.Bytes(), "jpeg", err
}
