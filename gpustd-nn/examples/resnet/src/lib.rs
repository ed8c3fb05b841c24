//! ResNet-18, by He, Zhang, Ren and Sun, with the names that timm and torchvision give its parameters.

use gpustd_nn::layers::{BatchNorm2d, Conv2d, Linear, Sequential};
use gpustd_nn::{Layer, Result, Tensor, Window, module};

fn window(size: usize, stride: usize) -> Window {
    Window::new([size; 2])
        .stride([stride; 2])
        .padding([size / 2; 2])
}

fn conv(inputs: usize, outputs: usize, size: usize, stride: usize) -> Result<Conv2d> {
    Conv2d::new(inputs, outputs, window(size, stride)).map(Conv2d::without_bias)
}

struct Block {
    conv1: Conv2d,
    bn1: BatchNorm2d,
    conv2: Conv2d,
    bn2: BatchNorm2d,
    /// Empty, unless the block changes the shape.
    downsample: Sequential,
}

module!(Block {
    conv1,
    bn1,
    conv2,
    bn2,
    downsample
});

impl Block {
    fn new(inputs: usize, outputs: usize) -> Result<Self> {
        let (stride, mut downsample): (usize, Sequential) = (outputs / inputs, Sequential::new());
        if stride > 1 {
            downsample = downsample
                .then(conv(inputs, outputs, 1, stride)?)
                .then(BatchNorm2d::new(outputs)?);
        }
        let (conv1, conv2): (Conv2d, Conv2d) = (
            conv(inputs, outputs, 3, stride)?,
            conv(outputs, outputs, 3, 1)?,
        );
        Ok(Self {
            conv1,
            bn1: BatchNorm2d::new(outputs)?,
            conv2,
            bn2: BatchNorm2d::new(outputs)?,
            downsample,
        })
    }
}

impl Layer for Block {
    fn forward(&self, x: &Tensor) -> Result<Tensor> {
        let inner: Tensor = self.bn1.forward(&self.conv1.forward(x)?)?.relu()?;
        self.bn2
            .forward(&self.conv2.forward(&inner)?)?
            .add(&self.downsample.forward(x)?)?
            .relu()
    }
}

/// From `[pictures, 3, height, width]` to the logits of ImageNet's 1,000 classes.
pub struct ResNet18 {
    conv1: Conv2d,
    bn1: BatchNorm2d,
    layer1: Sequential,
    layer2: Sequential,
    layer3: Sequential,
    layer4: Sequential,
    fc: Linear,
}

module!(ResNet18 {
    conv1,
    bn1,
    layer1,
    layer2,
    layer3,
    layer4,
    fc
});

impl ResNet18 {
    /// With random weights.
    pub fn new() -> Result<Self> {
        let layer = |inputs: usize, outputs: usize| -> Result<Sequential> {
            Ok(Sequential::new()
                .then(Block::new(inputs, outputs)?)
                .then(Block::new(outputs, outputs)?))
        };
        Ok(Self {
            conv1: conv(3, 64, 7, 2)?,
            bn1: BatchNorm2d::new(64)?,
            layer1: layer(64, 64)?,
            layer2: layer(64, 128)?,
            layer3: layer(128, 256)?,
            layer4: layer(256, 512)?,
            fc: Linear::new(512, 1000)?,
        })
    }
}

impl Layer for ResNet18 {
    fn forward(&self, pictures: &Tensor) -> Result<Tensor> {
        let stem: Tensor = self
            .bn1
            .forward(&self.conv1.forward(pictures)?)?
            .relu()?
            .max_pool2d(window(3, 2))?;
        let layers: [&Sequential; 4] = [&self.layer1, &self.layer2, &self.layer3, &self.layer4];
        self.fc.forward(
            &layers
                .iter()
                .try_fold(stem, |x, layer| layer.forward(&x))?
                .mean(&[2, 3])?,
        )
    }
}
